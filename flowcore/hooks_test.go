package flowcore_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

type endTrace = func(ledger.Entry, error)

func panicAt(kind ledger.Event) func(*Stage, *flowcore.Config) {
	return func(_ *Stage, c *flowcore.Config) {
		c.Observers = append(c.Observers, func(e flowcore.Event) {
			if e.Kind == kind {
				panic("in an observer")
			}
		})
	}
}

func TestAPanicInAHookFailsItsRunAlone(t *testing.T) {
	for name, spoil := range map[string]func(*Stage, *flowcore.Config){
		"Describe": func(s *Stage, _ *flowcore.Config) {
			s.Describe = func(_, _ int, spec *flowcore.Spec) { spec.Labels["tenant"] = "ann" }
		},
		"an observer of a push":     panicAt(ledger.Push),
		"an observer of a pull":     panicAt(ledger.Pull),
		"an observer of a complete": panicAt(ledger.Complete),
		"a tracer": func(_ *Stage, c *flowcore.Config) {
			c.Tracer = func(context.Context, ledger.Entry) (context.Context, endTrace) { panic("in a tracer") }
		},
		"a tracer's end": func(_ *Stage, c *flowcore.Config) {
			c.Tracer = func(ctx context.Context, _ ledger.Entry) (context.Context, endTrace) {
				return ctx, func(ledger.Entry, error) { panic("in a tracer") }
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothDrivers(t, func(t *testing.T, r *recorder) {
				limiter := flowcore.NewLimiter(flowcore.Limits{InFlight: 2})
				stage := Stage{Limiter: limiter, Job: sleep}
				bystander := flowcore.New(stage).Start(t.Context(), flowcore.Config{Driver: r.Driver}, nil)
				_, _ = bystander.Push(t.Context(), 5)

				spoil(&stage, &r.Config)
				results, err := flowcore.New(stage).Map(t.Context(), r.Config, []int{1, 1, 1})
				require.ErrorAs(t, err, new(*flowcore.PanicError))
				require.ErrorContains(t, err, "hooks_test.go", "the stack names the hook")
				require.ErrorAs(t, results[2].Err, new(*flowcore.PanicError))
				_, err = flowcore.New(stage).Do(t.Context(), r.Config, 1)
				require.ErrorAs(t, err, new(*flowcore.PanicError))

				require.NoError(t, bystander.PushAll([]int{5, 5, 5}))
				require.NoError(t, bystander.Await())
				require.LessOrEqual(t, r.elapsed(), 12*time.Second, "no slot of the limiter is lost")
			})
		})
	}
}

func TestAPanicInTheSinkFailsTheRun(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		run := flowcore.New(Stage{Job: sleep}).Start(t.Context(), r.Config, func(int64, flowcore.Result[int]) { panic("in the sink") })
		require.NoError(t, run.PushAll([]int{1, 60}))
		require.ErrorContains(t, run.Await(), "in the sink")
		require.Equal(t, time.Second, r.elapsed())
	})
}

func TestEventsHaveTimeContextModelAndCost(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		ctx := ledger.WithLabel(t.Context(), ledger.Tenant, "ann")
		_, err := flowcore.New(Stage{
			Describe: func(_, _ int, spec *flowcore.Spec) {
				spec.Model = "small"
				spec.Estimate = messages(9)
			},
			Job: func(j Job, n int) (int, error) {
				j.ChargeModel("large", messages(3))
				return sleep(j, n)
			},
		}).Do(ctx, r.Config, 2)
		require.NoError(t, err)
		var got []string
		for _, e := range r.events {
			require.Equal(t, ctx, e.Context)
			got = append(got, fmt.Sprint(e.Kind, " ", e.Time.Sub(r.began), " ", e.Model, " ", int64(e.Cost)))
		}
		require.Equal(t, []string{"push 0s  0", "pull 0s small 10", "async 0s small 10", "pop 2s large 4", "complete 2s large 4"}, got)
	})
}

func TestATracerSeesEveryEntryOnceAndUnderItsAttempt(t *testing.T) {
	type parentKey struct{}
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		var traced []ledger.Entry
		r.Tracer = func(ctx context.Context, begun ledger.Entry) (context.Context, endTrace) {
			parent, _ := ctx.Value(parentKey{}).(int64)
			require.Equal(t, begun.Parent, parent)
			return context.WithValue(ctx, parentKey{}, begun.Serial), func(e ledger.Entry, _ error) { traced = append(traced, e) }
		}
		_, err := flowcore.New(Stage{Strategy: limit(1), Job: func(j Job, n int) (int, error) {
			j.ChargeModel("large", messages(1))
			return n, callModel(j, r.Ledger, ledger.Call{}, ledger.Reply{Usage: messages(2)})
		}}).Map(timeout(t, 1500*time.Millisecond), r.Config, []int{0, 1, 2})
		require.ErrorIs(t, err, flowcore.ErrCancelled)
		require.Len(t, traced, 7)
		require.ElementsMatch(t, r.Ledger.AppendEntries(nil), traced)
	})
}
