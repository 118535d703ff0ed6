package program

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
)

// fixedLoad makes a call take 1 s and cost $0.000003, for a prompt of one token.
const fixedLoad = `
arrivals: {rate: 1/s, count: 10, gaps: even}
models: {m: {input: 1, output: 2, first_token: 1s}}
replies: [{text: okay}]
tools: {db: 250ms}
`

// limitedLoad has more calls than its model allows.
const limitedLoad = `
arrivals: {rate: 4/s, count: 30}
models: {m: {input: 1, output: 2, rpm: 600, burst: 1s, errors: 2%, first_token: {p50: 400ms, p95: 2s}, per_token: 4ms}}
replies: [{output_tokens: {p50: 50, p95: 200}}]
tools: {db: {mean: 100ms}}
`

// transit is more than all that a few calls spend on their way.
const transit = float64(time.Millisecond)

func writeLoad(tb testing.TB, load string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "load.yaml")
	require.NoError(tb, os.WriteFile(path, []byte(load), 0o600))
	return path
}

// ask makes a call as an SDK would, with up to 20 retries at the time that it is told.
func ask(ctx context.Context, client *http.Client, model, prompt string) error {
	body, _ := json.Marshal(map[string]any{"model": model, "messages": []map[string]string{{"role": "user", "content": prompt}}})
	for retries := 0; ; retries++ {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "https://provider.invalid/v1/chat/completions", bytes.NewReader(body))
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		reply, err := io.ReadAll(response.Body)
		err = errors.Join(err, response.Body.Close())
		if err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		pause, err := strconv.Atoi(response.Header.Get("Retry-After-Ms"))
		if err != nil || retries == 20 {
			return errors.New(string(reply))
		}
		time.Sleep(time.Duration(pause) * time.Millisecond)
	}
}

// A body is a workflow that is given its client.
type body func(ctx context.Context, client *http.Client, n int) (int64, error)

func (f body) start(_ context.Context, client *http.Client) Workflow {
	return func(ctx context.Context, n int) (int64, error) { return f(ctx, client, n) }
}

// team plans, has three workers each use the database and the model, and says thanks.
func team(ctx context.Context, client *http.Client, _ int) (int64, error) {
	errs := make([]error, 4)
	errs[3] = ask(WithAgent(ctx, "planner"), client, "m", "plan")
	var workers sync.WaitGroup
	var value int64
	if !Off(ctx, "worker") {
		value = 5
		for i := range 3 {
			workers.Go(func() {
				ctx := WithAgent(ctx, "worker")
				part := fmt.Sprint("do ", i)
				errs[i] = errors.Join(Tool(ctx, "db", part), ask(ctx, client, "m", part))
			})
		}
	}
	workers.Wait()
	if !Off(ctx, "thanks") {
		_ = ask(WithAgent(ctx, "thanks"), client, "m", "ta")
	}
	return value, errors.Join(errs...)
}

func setupOf(t *testing.T, load string, workflow body, options ...Option) *setup {
	t.Helper()
	s, err := newSetup(writeLoad(t, load), workflow.start, options)
	require.NoError(t, err)
	return s
}

func resultOf(t *testing.T, s *setup) *result {
	t.Helper()
	o, err := s.runOnce()
	require.NoError(t, err)
	return o
}

func metricsOf(o *result) map[string]float64 {
	metrics := map[string]float64{}
	for _, m := range samples.Select(o.Scope().Metrics(o.figures), samples.ProgramUnits) {
		metrics[m.Unit] = m.Value
	}
	return metrics
}

func TestTheFiguresAreThoseWorkedOutByHand(t *testing.T) {
	s := setupOf(t, fixedLoad, team)
	o := resultOf(t, s)
	require.NoError(t, o.Check())
	require.Empty(t, o.Details("").Warnings)

	metrics := metricsOf(o)
	for _, unit := range []string{samples.WorkflowP50, samples.WorkflowP95, samples.WorkflowMean} {
		require.InDelta(t, 3.25e9, metrics[unit], transit, "three calls in a row, and the database")
		delete(metrics, unit)
	}
	require.Equal(t, map[string]float64{
		samples.Calls: 50, samples.Refused: 0, samples.Unmodelled: 0, samples.Failed: 0, samples.Tokens: 400,
		samples.Value: 50, samples.Cost: 450_000, samples.CostPerUseful: 45_000, samples.Abandoned: 0, samples.Unclosed: 0,
	}, metrics)

	callers := o.Details("").Callers
	require.Len(t, callers, 4)
	require.Equal(t, "the tool db", callers[1].Model)
	require.Equal(t, "worker", callers[2].Agent)
	require.Equal(t, int64(30), callers[2].Answered)
	require.Equal(t, ledger.Money(270_000), callers[2].Cost)
	require.InDelta(t, 1.25e9, float64(callers[2].Start), transit)
}

func TestTwentyRunsUnderARateLimitAreIdentical(t *testing.T) {
	s := setupOf(t, limitedLoad, team)
	first := resultOf(t, s).figures
	require.Positive(t, first.Refused)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for procs := 1; procs <= 2; procs++ {
		runtime.GOMAXPROCS(procs)
		for range 20 {
			require.Equal(t, first, resultOf(t, s).figures)
		}
	}

	t.Setenv(samples.SeedVariable, "2")
	reseeded := setupOf(t, limitedLoad, team)
	require.NotEqual(t, first, resultOf(t, reseeded).figures)
	require.Equal(t, s.Hash, reseeded.Hash, "it is the same load")
}

func TestArrivalsOfOneInstantStartInOrder(t *testing.T) {
	var order []int
	s := setupOf(t, "{arrivals: {times: [0s, 0s, 0s, 0s]}, models: {m: {first_token: 1s}}}",
		func(ctx context.Context, client *http.Client, n int) (int64, error) {
			order = append(order, n)
			return 0, ask(ctx, client, "m", "hi")
		})
	o := resultOf(t, s)
	require.Equal(t, []int{0, 1, 2, 3}, order)
	require.NotContains(t, metricsOf(o), samples.Cost, "unknown is not 0")
}

func TestAFailedWorkflowIsAResultAndKeepsItsCost(t *testing.T) {
	s := setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		err := ask(ctx, client, "m", "hi")
		switch n {
		case 3:
			return 100, errors.New("no\ngood")
		case 4:
			runtime.Goexit()
		case 5:
			return 0, err
		}
		return 1, err
	})
	o := resultOf(t, s)
	require.NoError(t, o.Check())
	metrics := metricsOf(o)
	require.InDelta(t, 2, metrics[samples.Failed], 0)
	require.InDelta(t, 7, metrics[samples.Value], 0)
	require.InDelta(t, 90_000.0/7, metrics[samples.CostPerUseful], 0.5)
	require.Equal(t, []string{"2 of 10 workflows failed, and are not in the latencies; the first is 3: no good"}, o.Details("").Warnings)
}

func TestARunThatMeasuredNothingIsAnError(t *testing.T) {
	for want, workflow := range map[string]body{
		"all 10 workflows failed; the first: fault 0": func(ctx context.Context, client *http.Client, n int) (int64, error) {
			return 1, errors.Join(ask(ctx, client, "m", "hi"), fmt.Errorf("fault %d", n))
		},
		"no workflow called the provider; workflow 0 failed: no key": func(context.Context, *http.Client, int) (int64, error) {
			return 0, errors.New("no key")
		},
		"no workflow called the provider; give the SDK": func(context.Context, *http.Client, int) (int64, error) { return 1, nil },
		"could answer none of the calls": func(ctx context.Context, client *http.Client, _ int) (int64, error) {
			_ = ask(ctx, client, "other", "hi")
			return 1, nil
		},
	} {
		require.ErrorContains(t, resultOf(t, setupOf(t, fixedLoad, workflow)).Check(), want)
	}
}

func TestWhatTheFiguresLeaveOutIsSaid(t *testing.T) {
	const load = `
limit: 3
arrivals: {rate: 1/s, count: 2}
models: {m: {input: 1, output: 2}, free: {first_token: 1s}}
replies: [{contains: Make a plan, text: plan}, {model: m, text: okay}]
`
	s := setupOf(t, load, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		_ = ask(ctx, client, "misspelled", "hi")
		return 1, errors.Join(ask(ctx, client, "m", "hi"), ask(ctx, client, "free", "hi"))
	})
	o := resultOf(t, s)
	require.True(t, o.Scope().LowerBound)
	warnings := o.Details("").Warnings
	require.Len(t, warnings, 6)
	require.Regexp(t, `^2 calls could not be simulated.*misspelled`, warnings[0])
	require.Regexp(t, `^the cost leaves out 2 calls.*"free"`, warnings[1])
	require.Regexp(t, `^the latency leaves out 2 calls.*"m"`, warnings[2])
	require.Regexp(t, `^2 calls matched none of the replies.*"free"`, warnings[3])
	require.Regexp(t, `^no call matched these replies.*: number 1 \("Make a plan"\)$`, warnings[4])
	require.Regexp(t, `^the file has limit, `, warnings[5])
}

func TestACallThatCannotBeSimulatedIsMeasuredByItsSize(t *testing.T) {
	o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "https://provider.invalid/v1/embeddings", bytes.NewReader(make([]byte, 70)))
		response, err := client.Do(request)
		if err != nil {
			return 0, err
		}
		return 1, response.Body.Close()
	}))
	require.InDelta(t, 700, o.Details("").Basis.Gaps[1].Amount, 0)
}

func TestCallsThatOutlastTheLastWorkflowAreBilled(t *testing.T) {
	o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		go func() { _ = errors.Join(ask(ctx, client, "m", "hi"), ask(ctx, client, "m", "bye")) }()
		return 1, nil
	}))
	require.Equal(t, int64(20), o.figures.Attempts)
	require.Zero(t, o.figures.Latency.P95)
}

func TestAQueueThatIsFlushedLaterIsBilledAndOneThatNeverEndsIsSaidTo(t *testing.T) {
	s := setupOf(t, fixedLoad, team)
	flushing := func(flushes int) *result {
		s.start = func(ctx context.Context, client *http.Client) Workflow {
			go func() {
				for range flushes {
					select {
					case <-time.After(2 * time.Minute):
						_ = ask(ctx, client, "m", "flush")
					case <-ctx.Done():
					}
				}
			}()
			return func(context.Context, int) (int64, error) { return 1, nil }
		}
		return resultOf(t, s)
	}
	few := flushing(10)
	require.Equal(t, int64(10), few.figures.Attempts)
	require.Empty(t, few.Details("").Warnings)

	endless := flushing(1000)
	require.True(t, endless.Scope().LowerBound)
	require.Contains(t, endless.Details("").Warnings[0], "still coming")
}

func TestACallHoursAfterItsWorkflowIsBilledAndWorkThatStillWaitsIsSaidTo(t *testing.T) {
	after := func(wait time.Duration) *result {
		s := setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
			go func() {
				select {
				case <-time.After(wait):
					_ = ask(ctx, client, "m", "follow up")
				case <-ctx.Done():
				}
			}()
			return 1, ask(ctx, client, "m", "hi")
		})
		return resultOf(t, s)
	}
	o := after(3 * time.Hour)
	require.Equal(t, int64(20), o.figures.Attempts)
	require.Empty(t, o.Details("").Warnings)

	o = after(1000 * time.Hour)
	require.Equal(t, int64(10), o.figures.Attempts)
	require.Contains(t, o.Details("").Warnings[0], "workflows left 10 goroutines still waiting")
}

func TestATimerIsWaitedForHoweverLate(t *testing.T) {
	o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		time.AfterFunc(30*24*time.Hour, func() { _ = ask(ctx, client, "m", "follow up") })
		return 1, nil
	}))
	require.Equal(t, int64(10), o.figures.Attempts)
}

func TestTheMeanAndTheFirstOutputShowWhatPercentilesDoNot(t *testing.T) {
	f := resultOf(t, setupOf(t, "{arrivals: {rate: 1/s, count: 100}, models: {m: {first_token: 1s}}}",
		func(ctx context.Context, client *http.Client, n int) (int64, error) {
			err := ask(ctx, client, "m", "hi")
			FirstOutput(ctx)
			time.Sleep(time.Second)
			FirstOutput(ctx)
			if n == 50 {
				time.Sleep(time.Hour)
			}
			return 1, err
		})).figures
	require.InDelta(t, 2e9, float64(f.Latency.P95), transit)
	require.InDelta(t, 38e9, float64(f.Latency.Mean), transit)
	require.InDelta(t, 1e9, float64(f.FirstOutput), transit)
}

func TestAWorkflowThatMarksNoOutputShowsItAtItsEnd(t *testing.T) {
	f := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		if n == 0 {
			FirstOutput(ctx)
		}
		return 1, ask(ctx, client, "m", "hi")
	})).figures
	require.InDelta(t, 1e9, float64(f.FirstOutput), transit)
}

func TestCallsThatATimeoutDropsAreAbandonedWhetherOrNotTheyWereSent(t *testing.T) {
	f := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
		defer cancel()
		for range 3 {
			_ = ask(ctx, client, "m", "hi")
		}
		return 1, nil
	})).figures
	require.Equal(t, int64(20), f.Attempts)
	require.Equal(t, int64(20), f.Abandoned)
}

func TestAFunctionCanAnswer(t *testing.T) {
	answer := Replies(func(r Request) (Reply, bool) { return Reply{Text: "twelve bytes"}, r.Arrival == 0 })
	o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		return 1, ask(ctx, client, "m", "hi")
	}, answer))
	require.Equal(t, int64(10*7+3+9), o.figures.Tokens)
}

func TestTheHelpersKnowWhenTheyAreOutsideARun(t *testing.T) {
	require.False(t, Off(t.Context(), "thanks"))
	require.NotPanics(t, func() { FirstOutput(t.Context()) })
	require.ErrorContains(t, Tool(t.Context(), "db", ""), "outside a benchmark")
}

func TestBadInputNamesItsFix(t *testing.T) {
	_, err := newSetup(writeLoad(t, "models: {m: {input: 1}}"), body(team).start, nil)
	require.ErrorContains(t, err, "arrivals")

	s := setupOf(t, fixedLoad, team)
	s.start = func(context.Context, *http.Client) Workflow { return nil }
	_, err = s.runOnce()
	require.ErrorContains(t, err, "start returned nil")

	t.Setenv(samples.SeedVariable, "-1")
	_, err = newSetup(writeLoad(t, fixedLoad), body(team).start, nil)
	require.ErrorContains(t, err, `FLOWBENCH_SEED is "-1"`)
}
