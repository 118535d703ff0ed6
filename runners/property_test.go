package runners

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// anyScenario draws a graph with failures, retries and limits. With timing it
// also has the keys that make the result depend on timing.
func anyScenario(t *rapid.T, timing, flowOnly bool) *fixtures.Scenario {
	upTo := func(n int) int { return rapid.IntRange(0, n).Draw(t, "n") }
	rarely := func() bool { return upTo(4) == 4 }
	brief := func() time.Duration { return time.Duration(upTo(3)) * 20 * time.Microsecond }
	s := &fixtures.Scenario{Limit: upTo(3), Rates: ledger.Rates{
		Per1KTokens: 1500, PerAttempt: 100, Push: 1, Pull: 3, Async: 7, Pop: 13,
	}}
	order := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6}[:1+upTo(6)]).Draw(t, "file order")
	s.Tasks = make([]fixtures.Task, len(order))
	for i, place := range order {
		task := fixtures.Task{
			Name: fmt.Sprint("t", i), Delay: brief(), Value: new(int64(upTo(2))), Usage: ledger.Usage{Tokens: int64(upTo(9))},
			NoWork: rarely(), Reject: rarely(), Retries: upTo(2), Model: "m",
		}
		for k := range i {
			switch upTo(5) {
			case 4:
				task.After = append(task.After, fmt.Sprint("t", k))
			case 5:
				task.Needs = append(task.Needs, fmt.Sprint("t", k))
			}
		}
		if rarely() {
			task.Fail, task.Backoff = &fixtures.Failure{Times: 1 + upTo(2), Usage: ledger.Usage{Tokens: 1}}, brief()
		}
		if rarely() {
			task.Wait = brief()
		}
		if timing && rarely() {
			task.Timeout = brief()
		}
		s.Tasks[place] = task
	}
	if rarely() {
		s.Summary = &fixtures.Summary{Value: new(int64(1)), PerTask: ledger.Usage{Tokens: 1}}
	}
	if flowOnly && rarely() {
		s.Review = &fixtures.Review{Reviewers: upTo(2), Open: upTo(2), Auto: rarely()}
	}
	if timing && rarely() {
		s.Deadline, s.Capacity = 5*brief(), map[string]int{"m": upTo(2)}
	}
	if timing && flowOnly && rarely() {
		s.Budget = ledger.Money(upTo(600))
	}
	return s
}

// runOn makes one run, whose audit is most of these tests: it checks the events
// and the bill by the rules, and both against the responder's log.
func runOn(ctx context.Context, t *rapid.T, responder *sockets.Responder, r Runner, s *fixtures.Scenario) *Record {
	plan, err := s.Plan()
	require.NoError(t, err)
	session, err := open(responder, r, plan)
	require.NoError(t, err)
	defer func() { require.NoError(t, session.instance.close()) }()
	record, err := session.Run(ctx)
	if record == nil {
		// rapid shows no message for a failure that it cannot repeat, as one that turns on timing.
		fmt.Printf("%s: %v\n%s", r.Name(), err, s.YAML())
		t.Fatal(err)
	}
	e := record.Totals.Events
	require.Equal(t, e.Push, e.Complete+e.Error+e.Cancel)
	require.Equal(t, [2]int64{e.Pull, e.Pull}, [2]int64{e.Async, e.Pop})
	return record
}

func startResponder(t *testing.T) *sockets.Responder {
	t.Helper()
	responder, err := sockets.Start()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, responder.Close()) })
	return responder
}

func TestEveryRunnerAgreesWithTheModel(t *testing.T) {
	responder := startResponder(t)
	rapid.Check(t, func(t *rapid.T) {
		r := rapid.SampledFrom(All()).Draw(t, "runner")
		_, flowOnly := r.(flow)
		s := anyScenario(t, rapid.Bool().Draw(t, "timing"), flowOnly)
		plan, err := s.Plan()
		require.NoError(t, err)
		record := runOn(context.Background(), t, responder, r, s)
		if !plan.TimingDependent {
			require.Empty(t, differ(record.Totals, plan.Ideal.Totals))
		}
	})
}

// The long run is: go test -race ./runners -run Accounts -rapid.checks 100000 -timeout 1h
func TestFlowAccountsForEveryAttempt(t *testing.T) {
	responder := startResponder(t)
	rapid.Check(t, func(t *rapid.T) {
		s := anyScenario(t, true, true)
		// What happens at each point: before and after the exchange of each job in turn.
		mishaps := rapid.SliceOfN(rapid.IntRange(0, 23), 16, 16).Draw(t, "mishaps")
		for _, polled := range []bool{false, true} {
			ctx, cancel := context.WithCancel(context.Background())
			var points, running atomic.Int64
			point := func() {
				switch mishaps[points.Add(1)%16] {
				case 21:
					cancel()
				case 22:
					panic("drawn")
				case 23:
					runtime.Goexit()
				}
			}
			record := runOn(ctx, t, responder, flow{polled, func(job func() error) error {
				running.Add(1)
				defer running.Add(-1)
				point()
				err := job()
				point()
				return err
			}}, s)
			require.Zero(t, running.Load())
			require.LessOrEqual(t, points.Load(), 2*record.Totals.Attempts, "a job ran and was not billed")
			cancel()
		}
	})
}
