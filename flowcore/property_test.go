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

// anyFlow draws nested chains, joins and scatters of stages that misbehave.
func anyFlow(t *rapid.T, depth int) Flow {
	mode := flowcore.JoinMode(rapid.IntRange(0, 1).Draw(t, "mode"))
	switch rapid.IntRange(0, min(3, 3*depth)).Draw(t, "shape") {
	case 1:
		return flowcore.Then(anyFlow(t, depth-1), anyFlow(t, depth-1))
	case 2:
		return flowcore.Then(flowcore.Join(mode, anyFlow(t, depth-1), anyFlow(t, depth-1)),
			flowcore.New(flowcore.Stage[flowcore.Pair[int, int], int]{Job: func(_ Job, p flowcore.Pair[int, int]) (int, error) { return p.A.Value, nil }}))
	case 3:
		spread := flowcore.New(flowcore.Stage[int, []int]{Job: func(_ Job, n int) ([]int, error) { return []int{n, n + 1, n + 2}[:n%4], nil }})
		count := flowcore.New(flowcore.Stage[[]flowcore.Result[int], int]{Job: func(_ Job, all []flowcore.Result[int]) (int, error) { return len(all), nil }})
		return flowcore.Then(spread, flowcore.Then(flowcore.Scatter(mode, anyFlow(t, depth-1)), count))
	}
	small := func(name string) int { return rapid.IntRange(0, 3).Draw(t, name) }
	salt := rapid.IntRange(0, 11).Draw(t, "salt")
	return flowcore.New(Stage{
		Strategy: limit(small("limit")), Queue: small("queue"), Retries: small("retries"),
		Backoff: time.Duration(small("backoff")) * time.Second, Timeout: time.Duration(small("timeout")) * time.Second,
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
		flow, packets := anyFlow(rt, 3), rapid.IntRange(1, 8).Draw(rt, "packets")
		cancelAt := time.Duration(rapid.IntRange(0, 20).Draw(rt, "cancel at")) * time.Second
		budget, failFast, polled := rapid.IntRange(0, 80).Draw(rt, "budget"), rapid.Bool().Draw(rt, "fail fast"), rapid.Bool().Draw(rt, "polled")
		rapid.SyncTest(rt, func(rt *rapid.T) {
			r := newRig(nil)
			r.Budget, r.FailFast = ledger.Money(budget), failFast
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
				if ticket, _ := run.Push(context.Background(), n); n%3 == 2 {
					defer time.AfterFunc(time.Second, ticket.Cancel).Stop()
				}
			}
			_ = run.Await()
			for n := range packets {
				require.Equal(rt, 1, results[int64(n)])
			}
			r.checkRules(rt)
		})
	})
}
