package runners_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// figures is value, cost, tokens, messages, outcomes, useful, events.
func figures(t ledger.Totals) string {
	e := t.Events
	return fmt.Sprintf("%d %d %d %d %d/%d/%d %d %d/%d/%d/%d/%d/%d/%d", t.Value, int64(t.Cost), t.Usage.TotalTokens(), t.Usage.Messages,
		t.Completed, t.Failed, t.Cancelled, t.Useful, e.Push, e.Pull, e.Async, e.Pop, e.Complete, e.Error, e.Cancel)
}

const sixFigures = "130 19302000 801 41 6/0/0 5 6/6/6/6/6/0/0"

var expected = []struct {
	scenario, without string
	limit, copies     int
	idealMS           int64
	figures           string
	atLimit1          string // where one task at a time is different work
}{
	{scenario: "six", idealMS: 150, figures: sixFigures},
	{scenario: "six", limit: 1, idealMS: 580, figures: sixFigures},
	{scenario: "six", limit: 2, idealMS: 300, figures: sixFigures},
	{scenario: "thanks", idealMS: 200, figures: "145 22094000 897 48 7/0/0 6 6/6/6/6/6/0/0"},
	{scenario: "thanks", without: "thanks", idealMS: 200, figures: "145 12474000 887 19 6/0/0 6 5/5/5/5/5/0/0"},
	{scenario: "error", idealMS: 200, figures: "130 21670000 835 47 6/1/0 5 6/6/6/6/5/1/0"},
	{scenario: "cancel", idealMS: 400, figures: "10 4900000 600 3 1/0/3 1 4/3/3/3/1/0/3", atLimit1: "10 3200000 300 2 1/0/3 1 4/2/2/2/1/0/3"},
	{scenario: "routing", idealMS: 95, figures: "100 56300000 25000 0 2/0/0 2 5/5/5/5/2/3/0"},
	{scenario: "review", idealMS: 250, figures: sixFigures},
	{scenario: "review", without: "thanks", idealMS: 220, figures: "130 9998000 799 13 5/0/0 5 5/5/5/5/5/0/0"},
	{scenario: "graph", idealMS: 130, figures: "90 12410000 1705 15 5/0/0 3 5/5/5/5/5/0/0"},
	{scenario: "graph", without: "cheer", idealMS: 90, figures: "90 8800000 1700 6 4/0/0 3 4/4/4/4/4/0/0"},
	{scenario: "graph", without: "index", idealMS: 40, figures: "10 5210000 205 10 2/0/0 1 2/2/2/2/2/0/0"},
	{scenario: "validated", idealMS: 220, figures: sixFigures},
	{scenario: "budget", idealMS: 370, figures: "95 6920000 610 9 3/0/3 3 6/3/3/3/3/0/3"},
	{scenario: "overload", copies: 64, limit: 8, idealMS: 320, figures: "640 416000000 76800 0 64/0/0 64 64/64/64/64/64/0/0"},
}

// openOrSkip closes the session with the test.
func openOrSkip(t *testing.T, r runners.Runner, s *fixtures.Scenario) *runners.Session {
	t.Helper()
	session, err := runners.Open(r, planOf(t, s))
	return keepOrSkip(t, session, err)
}

// keepOrSkip is openOrSkip for the results of opening a session.
func keepOrSkip(t *testing.T, session *runners.Session, err error) *runners.Session {
	t.Helper()
	if skip, ok := errors.AsType[*runners.SkipError](err); ok {
		t.Skip(skip.Reason)
	}
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, session.Close()) })
	return session
}

func builtin(t *testing.T, name string) *fixtures.Scenario {
	t.Helper()
	s, err := fixtures.Builtin(name)
	require.NoError(t, err)
	return s
}

func TestBuiltInScenariosGiveTheirFiguresOnEveryRunner(t *testing.T) {
	for _, row := range expected {
		s := builtin(t, row.scenario)
		if row.without != "" {
			var err error
			s, err = s.Without(row.without)
			require.NoError(t, err)
		}
		s.Limit = max(s.Limit, row.limit)
		s.Copies = row.copies
		plan, err := s.Plan()
		require.NoError(t, err)
		require.Equal(t, row.figures, figures(plan.Ideal.Totals), row)
		require.Equal(t, time.Duration(row.idealMS)*time.Millisecond, plan.Ideal.Time, row)

		for _, r := range runners.All() {
			t.Run(fmt.Sprintf("%s,%s,%d/%s", row.scenario, row.without, row.limit, r.Name()), func(t *testing.T) {
				t.Parallel()
				record, err := openOrSkip(t, r, s).Run(t.Context())
				require.NoError(t, err)
				if _, serial := r.(runners.Serial); serial && row.atLimit1 != "" {
					require.Equal(t, row.atLimit1, figures(record.Totals))
					require.Contains(t, record.Warnings[0], "different work")
					return
				}
				require.Equal(t, row.figures, figures(record.Totals))
				require.Empty(t, record.Warnings)
				if s.Limit == 0 && s.Review == nil {
					require.GreaterOrEqual(t, record.Wall, plan.Ideal.Time, "the responder is never early")
				}
			})
		}
	}
}

func TestCostsFallOnTheTaskThatCausedThem(t *testing.T) {
	for _, r := range runners.All() {
		t.Run(r.Name(), func(t *testing.T) {
			t.Parallel()
			byTask := map[string]ledger.Totals{}
			for _, name := range []string{"thanks", "routing"} {
				record, err := openOrSkip(t, r, builtin(t, name)).Run(t.Context())
				require.NoError(t, err)
				for _, e := range record.Attempts {
					totals := byTask[e.Task]
					totals.Add(&e)
					byTask[e.Task] = totals
				}
			}
			require.EqualValues(t, 8904000, byTask["thanks"].Cost)
			require.EqualValues(t, 32000000, byTask["cheap"].Cost)
			require.EqualValues(t, 4, byTask["cheap"].Attempts)
			require.EqualValues(t, 24300000, byTask["dear"].Cost)
		})
	}
}

func TestOverloadingTheProviderEarnsLessAndPaysMore(t *testing.T) {
	for _, r := range runners.All()[1:] {
		for _, limit := range []int{16, 64} {
			t.Run(fmt.Sprint(r.Name(), limit), func(t *testing.T) {
				t.Parallel()
				s := builtin(t, "overload")
				s.Copies = 64
				s.Limit = limit
				record, err := openOrSkip(t, r, s).Run(t.Context())
				require.NoError(t, err)
				perUseful, _ := record.Totals.CostPerUseful()
				require.Less(t, record.Totals.Value, int64(640))
				require.Greater(t, perUseful, ledger.Money(416000000/64))
			})
		}
	}
}

func TestOnlyFlowRunnersTakeReviewAndBudget(t *testing.T) {
	for _, name := range []string{"review", "budget"} {
		r, err := runners.Named("netpoll")
		require.NoError(t, err)
		_, err = runners.Open(r, planOf(t, builtin(t, name)))
		require.ErrorAs(t, err, new(*runners.SkipError))
		require.ErrorContains(t, err, name)
	}
	_, err := runners.Named("kqueue")
	require.ErrorContains(t, err, "use one of sequential, select")
}

func planOf(t *testing.T, s *fixtures.Scenario) *fixtures.Plan {
	t.Helper()
	plan, err := s.Plan()
	require.NoError(t, err)
	return plan
}
