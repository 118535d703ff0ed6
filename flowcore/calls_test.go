package flowcore_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// newCentLedger prices an output token of "small" at a cent, and of "large" at ten.
func newCentLedger(t *testing.T, caps ...ledger.Cap) *ledger.Ledger {
	t.Helper()
	book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
		"small": {Output: 1_000_000 * ledger.Cent},
		"large": {Output: 10_000_000 * ledger.Cent},
	}})
	require.NoError(t, book.SetCaps(caps...))
	return book
}

func output(tokens int64) ledger.Usage { return ledger.Usage{OutputTokens: tokens} }

func estimateCents(cents int64) func(int, int, *flowcore.Spec) {
	return func(_, _ int, spec *flowcore.Spec) {
		spec.Model = "small"
		spec.Estimate = output(cents)
	}
}

// callModel makes a call of one second, as package meter would.
func callModel(j Job, book *ledger.Ledger, call ledger.Call, reply ledger.Reply) error {
	return j.Blocking(func(ctx context.Context) error {
		end, err := book.Begin(ctx, call)
		if err != nil {
			return err
		}
		time.Sleep(time.Second)
		end(reply)
		return reply.Err
	})
}

func spendFiveCents(j Job, book *ledger.Ledger, mostCents int64) error {
	return callModel(j, book, ledger.Call{Model: "small", Most: output(mostCents)}, ledger.Reply{Usage: output(5)})
}

func TestAFallbackIsBilledAtItsOwnPrice(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t)
		_, err := flowcore.New(Stage{Describe: estimateCents(50), Job: func(j Job, n int) (int, error) {
			j.ChargeModel("small", output(2))
			j.ChargeModel("large", output(3))
			j.Earn("answer", 7)
			return n, nil
		}}).Do(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, 0)
		require.NoError(t, err)
		require.Equal(t, map[string]ledger.Totals{
			"small": {Calls: 1, Usage: output(2), Cost: 2 * ledger.Cent},
			"large": {Attempts: 1, Completed: 1, Useful: 1, Value: 7, Calls: 1, Usage: output(3), Cost: 30 * ledger.Cent},
		}, book.By(ledger.Model))
	})
}

func TestAnEstimateThatStandsIsMarked(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{
			Strategy: limit(1),
			Describe: func(n, _ int, spec *flowcore.Spec) {
				spec.Estimate = messages(9)
				spec.Metered = n == 2
			},
			Job: func(j Job, n int) (int, error) {
				if n == 1 {
					j.Charge(messages(1))
				}
				return n, nil
			},
		}).Map(t.Context(), r.Config, []int{0, 1, 2})
		require.NoError(t, err)
		for i, e := range r.Ledger.AppendEntries(nil) {
			require.Equal(t, i == 0, e.Estimated)
		}
		require.EqualValues(t, 1, r.Ledger.Totals().Estimated)
	})
}

func TestAMeteredCallIsBilledOnce(t *testing.T) {
	for name, c := range map[string]struct {
		before, after report
		wantCents     ledger.Money
	}{
		"it replaces the estimate":    {wantCents: 5},
		"charged too":                 {after: func(j Job) { j.Charge(output(5)) }, wantCents: 5},
		"charged too, as a total":     {after: func(j Job) { j.Charge(tokens(5)) }, wantCents: 5},
		"charged too, by its model":   {after: func(j Job) { j.ChargeModel("small", output(5)) }, wantCents: 5},
		"charged too, from a counter": {after: func(j Job) { j.ChargeTotal(output(5)) }, wantCents: 5},
		"charged while it streams":    {before: func(j Job) { j.ChargeTotal(output(5)) }, wantCents: 5},
		"another model's equal call":  {after: func(j Job) { j.ChargeModel("large", output(5)) }, wantCents: 55},
		"another call is charged":     {after: func(j Job) { j.Charge(output(4)) }, wantCents: 9},
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := newCentLedger(t)
			_, err := flowcore.New(Stage{Describe: estimateCents(50), Job: func(j Job, n int) (int, error) {
				if c.before != nil {
					c.before(j)
				}
				err := spendFiveCents(j, book, 10)
				if c.after != nil {
					c.after(j)
				}
				return n, err
			}}).Do(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, 0)
			require.NoError(t, err)
			totals := book.Totals()
			require.Equal(t, c.wantCents*ledger.Cent, totals.Cost, name)
			require.EqualValues(t, 1, totals.Attempts, name)
			require.Zero(t, totals.Unmetered+totals.Estimated, name)
		})
	}
}

func TestAChargeOfTheSumOfAJobsMeteredCallsIsNotBilledAgain(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		book := newCentLedger(t)
		_, err := flowcore.New(Stage{Describe: estimateCents(50), Job: func(j Job, n int) (int, error) {
			defer j.Charge(output(10))
			inner := flowcore.New(Stage{Job: func(j Job, n int) (int, error) { return n, spendFiveCents(j, book, 5) }})
			_, err := nest(inner, flowcore.Config{Driver: r.Driver, Ledger: book})(j, n)
			return n, errors.Join(err, spendFiveCents(j, book, 5))
		}}).Do(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, 0)
		require.NoError(t, err)
		require.Equal(t, 10*ledger.Cent, book.Spent())
	})
}

func TestLabelsComeFromTheContextThenDescribeThenTheJob(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		ctx := t.Context()
		for _, key := range []string{ledger.Agent, "a", "b", "c"} {
			ctx = ledger.WithLabel(ctx, key, "context")
		}
		_, err := flowcore.New(Stage{
			Name:     "ask",
			Describe: func(_, _ int, spec *flowcore.Spec) { spec.Labels = map[string]string{"b": "spec", "c": "spec"} },
			Job: func(j Job, n int) (int, error) {
				end, err := r.Ledger.Begin(ledger.WithLabel(j.Context(), "c", "job"), ledger.Call{})
				end(ledger.Reply{})
				return n, err
			},
		}).Do(ctx, r.Config, 0)
		require.NoError(t, err)
		entries := r.Ledger.AppendEntries(nil)
		call := entries[0]
		attempt := entries[1]
		require.Equal(t, map[string]string{"a": "context", "b": "spec", "c": "spec"}, attempt.Labels)
		require.Equal(t, map[string]string{"a": "context", "b": "spec", "c": "job"}, call.Labels)
		require.Equal(t, []string{"ask", "context"}, []string{call.Task, call.Agent})
		require.Equal(t, attempt.Serial, call.Parent)
	})
}

func TestALateCallIsBilledOnce(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		var job Job
		var detached func() context.Context
		_, err := flowcore.New(Stage{Name: "ask", Limiter: flowcore.NewLimiter(flowcore.Limits{}), Job: func(j Job, n int) (int, error) {
			job = j
			ctx := context.WithoutCancel(j.Context())
			detached = func() context.Context { return ctx }
			return n, nil
		}}).Do(t.Context(), r.Config, 0)
		require.NoError(t, err)

		end, err := r.Ledger.Begin(detached(), ledger.Call{})
		require.NoError(t, err)
		end(ledger.Reply{Usage: messages(5)})
		require.EqualValues(t, 6, r.Ledger.By(ledger.Agent)["ask"].Cost)
		require.NoError(t, r.Ledger.Err())

		end, err = r.Ledger.Begin(detached(), ledger.Call{})
		require.NoError(t, err)
		end(ledger.Reply{Usage: output(7)})
		job.Charge(output(7))
		require.EqualValues(t, 7, r.Ledger.Totals().Usage.OutputTokens)
	})
}

func TestALateChargeIsBilledUnderItsAttemptsNames(t *testing.T) {
	for name, c := range map[string]struct {
		inTime, late report
		wantCents    ledger.Money
	}{
		"a charge":              {Job.Waive, func(j Job) { j.Charge(output(3)) }, 3},
		"for another model":     {Job.Waive, func(j Job) { j.ChargeModel("large", output(3)) }, 30},
		"a counter that begins": {Job.Waive, func(j Job) { j.ChargeTotal(output(2)); j.ChargeTotal(output(3)) }, 3},
		"a counter that goes on": {
			func(j Job) { j.ChargeTotal(output(2)) },
			func(j Job) { j.ChargeTotal(output(3)); j.ChargeTotal(output(3)) }, 3,
		},
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			book := newCentLedger(t)
			jobs := make([]Job, 2)
			_, err := flowcore.New(Stage{
				Strategy: limit(1), // so that the second has the first one's memory
				Describe: func(n, _ int, spec *flowcore.Spec) {
					spec.Model = "small"
					spec.Labels = map[string]string{ledger.Tenant: []string{"ann", "bob"}[n]}
				},
				Job: func(j Job, n int) (int, error) {
					jobs[n] = j
					c.inTime(j)
					return n, nil
				},
			}).Map(t.Context(), flowcore.Config{Driver: r.Driver, Ledger: book}, []int{0, 1})
			require.NoError(t, err)
			c.late(jobs[0])
			ann := book.By(ledger.Tenant)["ann"]
			require.Equal(t, c.wantCents*ledger.Cent, ann.Cost, name)
			require.EqualValues(t, 1, ann.Attempts, name)
			require.Zero(t, ann.Estimated, name)
			require.NoError(t, book.Err(), name)
		})
	}
}

func TestALateCounterThatTheRunHasForgottenIsMarked(t *testing.T) {
	book := newCentLedger(t)
	jobs := make([]Job, 10_000)
	_, err := flowcore.New(Stage{Strategy: limit(1), Job: func(j Job, n int) (int, error) {
		jobs[n] = j
		j.ChargeTotal(messages(1))
		return n, nil
	}}).Map(t.Context(), flowcore.Config{Ledger: book}, upTo(len(jobs)))
	require.NoError(t, err)
	jobs[len(jobs)-1].ChargeTotal(messages(2))
	require.Zero(t, book.Totals().Estimated)
	jobs[0].ChargeTotal(messages(2))
	require.EqualValues(t, 1, book.Totals().Estimated)
	require.EqualValues(t, len(jobs)+1+2, book.Totals().Usage.Messages)
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func TestAFailureThatNoRetryCanMendIsNotRetried(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		_, err := flowcore.New(Stage{Retries: 3, Job: func(j Job, n int) (int, error) {
			return n, callModel(j, r.Ledger, ledger.Call{}, ledger.Reply{Err: errBoom, Permanent: true})
		}}).Do(t.Context(), r.Config, 0)
		require.ErrorIs(t, err, errBoom)
		require.EqualValues(t, 1, r.Ledger.Totals().Calls)
	})
}

func TestAMeteredRefusalDelaysTheRetryWithoutTheJobsHelp(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		started := newStarts()
		_, _ = flowcore.New(Stage{Retries: 1, Job: func(j Job, n int) (int, error) {
			started.note(n)
			return n, callModel(j, r.Ledger, ledger.Call{}, ledger.Reply{Err: errBoom, Refused: true, RetryAfter: time.Minute})
		}}).Do(t.Context(), r.Config, 0)
		require.Equal(t, seconds(0, 61), started.of[0])
		require.EqualValues(t, 2, r.Ledger.Totals().Refused)
	})
}

func TestEveryCallOfAJobTakesItsTurnAtTheLimiter(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		limiter := flowcore.NewLimiter(flowcore.Limits{InFlight: 1, RequestsPerMinute: 6, Burst: time.Second})
		ended := newStarts()
		_, err := flowcore.New(Stage{Limiter: limiter, Job: func(j Job, n int) (int, error) {
			for _, reply := range []ledger.Reply{{}, {Refused: true, RetryAfter: time.Minute}, {}} {
				_ = callModel(j, r.Ledger, ledger.Call{}, reply)
				ended.note(n)
			}
			return n, nil
		}}).Do(t.Context(), r.Config, 0)
		require.NoError(t, err)
		require.Equal(t, seconds(1, 11, 72), ended.of[0])
	})
}

func TestSerialsAreUniqueAcrossRunsAndBranches(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		stage := flowcore.New(Stage{Job: echo})
		for range 2 {
			_, _ = flowcore.Join(flowcore.WaitAll, stage, stage).Do(t.Context(), r.Config, 0)
		}
		var serials []int64
		for _, e := range r.Ledger.AppendEntries(nil) {
			serials = append(serials, e.Serial)
		}
		require.ElementsMatch(t, []int64{1, 2, 3, 4}, serials)
	})
}

func TestACallThatTheLimiterHoldsUpSaysSo(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		flow := flowcore.New(Stage{
			Limiter: flowcore.NewLimiter(flowcore.Limits{TokensPerMinute: 100}),
			Timeout: 5 * time.Second,
			Job: func(j Job, n int) (int, error) {
				usage := tokens(int64(n))
				return n, callModel(j, r.Ledger, ledger.Call{Estimate: usage}, ledger.Reply{Usage: usage})
			},
		})
		_, err := flow.Do(t.Context(), r.Config, 101)
		require.ErrorContains(t, err, "more than the limiter ever has; lower the request's max_tokens")
		_, err = flow.Do(t.Context(), r.Config, 100)
		require.NoError(t, err)
		_, err = flow.Do(t.Context(), r.Config, 100)
		require.ErrorIs(t, err, flowcore.ErrTimeout)
		require.ErrorContains(t, err, "timed out while a call was waiting for the limiter")
	})
}
