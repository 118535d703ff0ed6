package flowcore_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// These stages fit a join or a scatter into a flow of int to int.
var (
	takeFirst = flowcore.New(flowcore.Stage[flowcore.Pair[int, int], int]{
		Job: func(_ Job, p flowcore.Pair[int, int]) (int, error) { return p.A.Value, nil },
	})
	spread = flowcore.New(flowcore.Stage[int, []int]{
		Job: func(_ Job, n int) ([]int, error) { return []int{n, n + 1, n + 2}[:n%4], nil },
	})
	countResults = flowcore.New(flowcore.Stage[[]flowcore.Result[int], int]{
		Job: func(_ Job, all []flowcore.Result[int]) (int, error) { return len(all), nil },
	})
)

// anyFlow draws chains, joins and scatters, nested at most depth deep.
func anyFlow(t *rapid.T, depth int, limiter *flowcore.Limiter) Flow {
	if depth == 0 {
		return anyStage(t, limiter)
	}
	inner := func() Flow { return anyFlow(t, depth-1, limiter) }
	mode := rapid.SampledFrom([]flowcore.JoinMode{flowcore.WaitAll, flowcore.FailFast}).Draw(t, "mode")
	switch rapid.SampledFrom([]string{"stage", "chain", "join", "scatter", "first"}).Draw(t, "shape") {
	case "chain":
		return flowcore.Then(inner(), inner())
	case "join":
		return flowcore.Then(flowcore.Join(mode, inner(), inner()), takeFirst)
	case "first":
		return flowcore.First(inner(), inner())
	case "scatter":
		return flowcore.Then(spread, flowcore.Then(flowcore.Scatter(mode, inner()), countResults))
	}
	return anyStage(t, limiter)
}

// anyStage draws a stage whose job sometimes panics, exits, fails or times out.
func anyStage(t *rapid.T, limiter *flowcore.Limiter) Flow {
	small := func(name string) int { return rapid.IntRange(0, 3).Draw(t, name) }
	salt := rapid.IntRange(0, 11).Draw(t, "salt")
	if small("unlimited") > 1 {
		limiter = nil
	}
	var review *flowcore.Decisions[int]
	if small("review") == 3 {
		review = flowcore.NewDecisions(flowcore.NewSupervision(2), func(int) flowcore.Verdict { return flowcore.Accepted })
	}
	return flowcore.New(Stage{
		Limiter:  limiter,
		Review:   review,
		Hedge:    time.Duration(small("hedge")) * time.Second,
		Strategy: limit(small("limit")),
		Queue:    small("queue"),
		Retries:  small("retries"),
		Backoff:  time.Duration(small("backoff")) * time.Second,
		Timeout:  time.Duration(small("timeout")) * time.Second,
		Job: func(j Job, n int) (int, error) {
			j.Charge(messages(1))
			switch (n + salt + j.Attempt()) % 12 {
			case 0:
				panic("drawn")
			case 1:
				runtime.Goexit()
			case 2, 3:
				return sleep(j, -1)
			}
			return sleep(j, (n+salt)%4)
		},
	})
}

func TestAnyFlowEndsEveryPacketOnce(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		limiter := flowcore.NewLimiter(flowcore.Limits{InFlight: 2, RequestsPerMinute: 120, Burst: time.Second})
		flow := anyFlow(rt, 3, limiter)
		limit := rapid.IntRange(1, 200).Draw(rt, "cap")
		packets := rapid.IntRange(1, 8).Draw(rt, "packets")
		cancelAt := time.Duration(rapid.IntRange(0, 20).Draw(rt, "cancel at")) * time.Second
		budget := rapid.IntRange(0, 80).Draw(rt, "budget")
		failFast := rapid.Bool().Draw(rt, "fail fast")
		polled := rapid.Bool().Draw(rt, "polled")
		rapid.SyncTest(rt, func(rt *rapid.T) {
			r := newRecorder(nil)
			r.Budget = ledger.Money(budget)
			r.FailFast = failFast
			require.NoError(rt, r.Ledger.SetCaps(ledger.Cap{Limit: ledger.Money(limit)}))
			if polled {
				d, err := flowcore.NewPollDriver(make(clockPoller, 1))
				require.NoError(rt, err)
				defer d.Close()
				r.Driver = d
			}
			ctx, cancel := context.WithTimeout(context.Background(), cancelAt)
			defer cancel()
			results := map[int64]int{}
			run := flow.Start(ctx, r.Config, func(packet int64, _ flowcore.Result[int]) { results[packet]++ })
			for n := range packets {
				ticket, _ := run.Push(context.Background(), n)
				if n%3 == 2 {
					defer time.AfterFunc(time.Second, ticket.Cancel).Stop()
				}
			}
			_ = run.Await()
			for n := range packets {
				require.Equal(rt, 1, results[int64(n)])
			}
			r.checkContract(rt)
			require.Empty(rt, r.Ledger.Snapshot().InFlight)

			began := time.Now()
			_, _ = flowcore.New(Stage{Limiter: limiter, Job: sleep}).Map(context.Background(), flowcore.Config{}, []int{60, 60})
			require.Less(rt, time.Since(began), 2*time.Minute, "the limiter has both its slots back")
		})
	})
}
