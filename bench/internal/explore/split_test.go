package explore

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger/codemap"
)

func splitOf(t *testing.T, s *fixtures.Scenario, keys ...string) *split {
	t.Helper()
	run, err := Experiment{Engine: simulator{}, Scenario: s}.Run(t.Context(), keys...)
	require.NoError(t, err)
	cost := run.By.Fees
	var value int64
	for _, g := range run.By.Groups {
		cost += g.Cost
		value += g.Value
	}
	total := run.By.Total
	require.Equal(t, run.Cost, cost, "the costs add up to the bill")
	require.Equal(t, run.Cost, total.Cost)
	require.Equal(t, run.Value, value)
	require.Equal(t, []int64{run.Completed, run.Failed, run.Cancelled}, []int64{total.Succeeded + total.Rejected, total.Failed, total.Cancelled})
	return run.By
}

func TestEverySplitAddsUpToTheBill(t *testing.T) {
	for _, name := range fixtures.Builtins() {
		s, err := fixtures.Builtin(name)
		require.NoError(t, err)
		if s.Arrivals == nil {
			s.Copies = 3
		}
		require.NotEmpty(t, splitOf(t, s, "model", "context").Groups, name)
		require.LessOrEqual(t, len(splitOf(t, s, "task").Groups), len(s.Tasks)+1, "copies and arrivals share a row")
	}
}

func TestHowATaskEndsInEachGroup(t *testing.T) {
	for task, want := range map[string]string{
		"fail: {times: 2, model: small}, retries: 2":              "large succeeded in 1, small failed in 2",
		"fail: {times: 2, model: small}, retries: 1":              "small failed in 2",
		"fail: 2, retries: 2":                                     "large succeeded in 3",
		"reject: true":                                            "large rejected in 1",
		"hedge: 5ms":                                              "large succeeded in 2",
		"wait: 995ms":                                             "large cancelled in 1",
		"fail: 1, retries: 1, backoff: 5s":                        "large cancelled in 1",
		"fail: {model: small}, retries: 1, backoff: 5s":           "large cancelled in 0, small failed in 1",
		"fail: {model: small}, hedge: 5ms, retries: 1, wait: 10s": "small cancelled in 0",
	} {
		s := parse(t, "deadline: 1s\ntasks: [{name: a, model: large, delay: 10ms, "+task+"}]")
		var got []string
		for _, g := range splitOf(t, s, "model").Groups {
			for ending, n := range map[string]int64{"succeeded": g.Succeeded, "failed": g.Failed, "rejected": g.Rejected, "cancelled": g.Cancelled} {
				if n > 0 {
					got = append(got, fmt.Sprintf("%s %s in %d", g.Labels["model"], ending, g.Attempts))
				}
			}
			require.Equal(t, g.Cancelled > 0, g.Success == nil, task)
		}
		require.Equal(t, want, strings.Join(got, ", "), task)
		require.EqualValues(t, 1, splitOf(t, s, "agent").Groups[0].Tasks, task)
	}
}

func TestACauseIsNamedOnlyIfItIsClear(t *testing.T) {
	// Each has the failures and the tasks of: model a with a stale index, a with a fresh one, b stale, b fresh.
	for name, c := range map[string]struct {
		cells [4][2]int
		want  string
	}{
		"the index":                 {[4][2]int{{12, 15}, {0, 5}, {4, 5}, {1, 15}}, "context"},
		"the model":                 {[4][2]int{{24, 30}, {8, 10}, {1, 10}, {2, 30}}, "model"},
		"the index, with one model": {[4][2]int{{24, 30}, {1, 30}, {0, 0}, {0, 0}}, "context"},
		"too few tasks":             {[4][2]int{{3, 3}, {0, 1}, {1, 1}, {0, 3}}, ""},
		"too few failures":          {[4][2]int{{2, 5}, {0, 500}, {2, 5}, {0, 500}}, ""},
		"confounded":                {[4][2]int{{80, 100}, {0, 0}, {0, 0}, {5, 100}}, ""},
		"nearly confounded":         {[4][2]int{{80, 100}, {0, 2}, {2, 2}, {5, 100}}, ""},
		"b never had a stale index": {[4][2]int{{80, 100}, {5, 100}, {0, 0}, {5, 100}}, ""},
		"both":                      {[4][2]int{{90, 100}, {30, 100}, {60, 100}, {5, 100}}, ""},
		"mostly the index":          {[4][2]int{{90, 100}, {5, 100}, {60, 100}, {2, 100}}, "context"},
		"only the two together":     {[4][2]int{{80, 100}, {5, 100}, {5, 100}, {5, 100}}, ""},
		"a wide gap in few tasks":   {[4][2]int{{28, 40}, {2, 40}, {2, 6}, {2, 40}}, ""},
		"neither":                   {[4][2]int{{30, 100}, {28, 100}, {33, 100}, {29, 100}}, ""},
		"real, but a small part":    {[4][2]int{{500, 1000}, {400, 1000}, {500, 1000}, {400, 1000}}, ""},
		"all fail":                  {[4][2]int{{9, 9}, {9, 9}, {9, 9}, {9, 9}}, ""},
	} {
		s := &fixtures.Scenario{}
		for i, cell := range c.cells {
			for n := range cell[1] {
				s.Tasks = append(s.Tasks, fixtures.Task{
					Name:   fmt.Sprint(i, "-", n),
					Model:  []string{"a", "b"}[i/2],
					Labels: map[string]string{"context": []string{"stale", "fresh"}[i%2]},
					Reject: n < cell[0],
				})
			}
		}
		got := ""
		if cause := splitOf(t, s, "model", "context").Cause; cause != nil {
			got = cause.Key
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestStaleAccusesTheModelUntilTheKeysAreCrossed(t *testing.T) {
	s, err := fixtures.Builtin("stale")
	require.NoError(t, err)
	byModel := splitOf(t, s, "model")
	require.Equal(t, "new", byModel.Groups[0].Labels["model"])
	require.Less(t, *byModel.Groups[0].Success, *byModel.Groups[1].Success-0.2)
	require.Nil(t, byModel.Cause)
	require.Nil(t, splitOf(t, s, "context", "freshness").Cause, "they always go together")

	require.Equal(t, &stats.Cause{
		Key:     "context",
		Worst:   stats.Failures{Label: "behind", Tries: 199, Failures: 130},
		Best:    stats.Failures{Label: "current", Tries: 201, Failures: 12},
		Cleared: []string{"model"},
		Lesser:  []string{},
	}, splitOf(t, s, "model", "context").Cause)

	named := map[string]int{}
	for seed := range int64(200) {
		s.Seed = &seed
		if cause := splitOf(t, s, "model", "context").Cause; cause != nil {
			named[cause.Key]++
		}
	}
	t.Log(named)
	require.Zero(t, named["model"])
	require.Greater(t, named["context"], 170)
}

func TestChanceIsSeldomTakenForACause(t *testing.T) {
	s, err := fixtures.Builtin("stale")
	require.NoError(t, err)
	s.Arrivals.Count = 60
	for i := range s.Tasks {
		s.Tasks[i].Fail.Rate = 0.3
	}
	named := 0
	for seed := range int64(1000) {
		s.Seed = &seed
		if splitOf(t, s, "model", "context").Cause != nil {
			named++
		}
	}
	t.Log(named)
	require.LessOrEqual(t, named, 20, "1% for each of the two keys")
}

func TestStaleHasTheLabelsThatCodemapGives(t *testing.T) {
	index := codemap.Index{Files: map[string]string{"a.go": fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("then")))}}
	var given []map[string]string
	for _, text := range []string{"then", "now"} {
		report, err := codemap.Check(t.Context(), index, fstest.MapFS{"a.go": {Data: []byte(text)}}, codemap.Scope{})
		require.NoError(t, err)
		given = append(given, report.Labels())
	}
	s, err := fixtures.Builtin("stale")
	require.NoError(t, err)
	for _, task := range s.Tasks {
		require.Contains(t, given, task.Labels)
	}
}
