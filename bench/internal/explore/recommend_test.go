package explore

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// rowWith returns a row that has a run for each cost, with a p95 of a second.
func rowWith(path, value string, costs ...ledger.Money) *gridRow {
	row := &gridRow{Varied: []fixtures.Setting{{Path: path, Value: value}}, Scenario: &fixtures.Scenario{}}
	for _, cost := range costs {
		latency := &outcome.Latency{Workflows: 100, Succeeded: 100, Times: &outcome.Times{P95: time.Second}}
		row.Runs = append(row.Runs, outcome.Figures{Latency: latency, Cost: cost})
	}
	row.means = meansOf(row.Runs)
	return row
}

func exactly(x float64) stats.Estimate { return stats.Estimate{Mean: x, Seeds: 1} }

func TestCostsTieOnlyWithinNoise(t *testing.T) {
	large := rowWith("limit", "256", 1000, 2000, 3000)
	for name, c := range map[string]struct {
		costs []ledger.Money
		ties  bool
	}{
		"equal":                     {[]ledger.Money{1000, 2000, 3000}, true},
		"a stray retry":             {[]ledger.Money{1002, 1999, 3001}, true},
		"a little more, every time": {[]ledger.Money{1005, 2005, 3006}, false},
		"much more, but unsure":     {[]ledger.Money{900, 2000, 4000}, false},
	} {
		small := rowWith("limit", "16", c.costs...)
		rec := recommend([]*gridRow{large, small}, Targets{P95: new(time.Minute)})
		require.Equal(t, c.ties, rec.Row == small, name)
		require.Same(t, large, rec.cheapest, name)
	}
}

func TestTheEarlierRowWinsIfNeitherIsSmaller(t *testing.T) {
	rows := []*gridRow{rowWith("tasks.a.model", "z", 5), rowWith("tasks.a.model", "a", 5)}
	require.Same(t, rows[0], recommend(rows, Targets{}).Row)
}

func TestOnlyRowsThatCouldWinAreDoubts(t *testing.T) {
	rows := []*gridRow{rowWith("limit", "1", 5, 5), rowWith("limit", "2", 5, 5), rowWith("limit", "3", 5, 5), rowWith("limit", "4", 5, 5)}
	rows[0].P95 = stats.Estimate{Mean: 30, Margin: 2, Seeds: 2}
	rows[1].P95 = stats.Estimate{Mean: 21, Margin: 2, Seeds: 2}
	rows[2].P95 = stats.Estimate{Mean: 19, Margin: 2, Seeds: 2}
	rows[3].P95 = stats.Estimate{Mean: 19, Margin: 2, Seeds: 2}
	rec := recommend(rows, Targets{P95: new(time.Duration(20))})
	require.Same(t, rows[2], rec.Row)
	require.Equal(t, rows[1:3], rec.doubts)
}

func TestALimitGoesByValueThenTimeThenSize(t *testing.T) {
	for valued, want := range map[bool]string{true: "2", false: "8"} {
		point := func(limit string, wall, value, completed float64) *gridRow {
			row := rowWith("limit", limit, 1)
			row.Valued = valued
			row.Wall = exactly(wall)
			row.Value = exactly(value)
			row.CompletedTasks = exactly(completed)
			return row
		}
		rows := []*gridRow{point("1", 106, 9, 2), point("2", 105, 9, 2), point("4", 100, 9, 2), point("8", 10, 8, 3)}
		require.Equal(t, want, recommend(rows, Targets{}).Row.Varied[0].Value)
	}
}

// loaded returns a row in which that many of 1000 arrivals succeed, and earn 1 each.
func loaded(path, value string, succeeded, p95 float64) *gridRow {
	row := rowWith(path, value, ledger.Money(succeeded))
	row.Scenario.Arrivals = &fixtures.Arrivals{}
	row.Valued = true
	row.Value = exactly(succeeded)
	row.Succeeded = exactly(succeeded)
	row.Success = exactly(succeeded / 1000)
	row.P95 = exactly(p95)
	return row
}

func TestALimitForArrivalsGoesByP95(t *testing.T) {
	rows := []*gridRow{loaded("limit", "2", 990, 360), loaded("limit", "4", 989, 104), loaded("limit", "8", 989, 100)}
	require.Same(t, rows[1], recommend(rows, Targets{}).Row, "one more success is not worth that wait")

	rows = []*gridRow{loaded("limit", "4", 1000, 120), loaded("limit", "8", 700, 100)}
	require.Same(t, rows[0], recommend(rows, Targets{}).Row, "a little time is not worth that loss")

	rows = []*gridRow{loaded("limit", "2", 1000, 360), loaded("limit", "8", 700, 100)}
	rec := recommend(rows, Targets{})
	require.Nil(t, rec.Row)
	require.Same(t, rows[0], rec.best)
	require.Same(t, rows[1], rec.rival)

	rec = recommend([]*gridRow{loaded("limit", "1", 0, 0)}, Targets{})
	require.Nil(t, rec.Row)
	require.Nil(t, rec.rival)
}

func TestWorkflowsThatSucceedComeBeforeWhatHalfDoneOnesEarn(t *testing.T) {
	none := loaded("limit", "2", 0, 0)
	none.P95 = stats.Estimate{}
	none.Value = exactly(900)
	some := loaded("limit", "4", 170, 100)
	rec := recommend([]*gridRow{none, some}, Targets{})
	require.Same(t, some, rec.Row)
	require.True(t, rec.earnsLess)
}

func TestLostWorkComesBeforeCost(t *testing.T) {
	const retries = "tasks.a.retries"
	half := loaded(retries, "0", 500, 10)
	most := loaded(retries, "1", 990, 20)
	more := loaded(retries, "2", 999, 30)
	all := loaded(retries, "3", 1000, 40)
	for name, c := range map[string]struct {
		rows    []*gridRow
		targets Targets
		want    *gridRow
	}{
		"one row loses none":          {[]*gridRow{half, most, more, all}, Targets{}, all},
		"all lose some, by chance":    {[]*gridRow{half, most, more}, Targets{}, most},
		"the user allows some loss":   {[]*gridRow{half, most, more, all}, Targets{Success: new(0.5)}, half},
		"quick enough only by losing": {[]*gridRow{half, all}, Targets{P95: new(time.Duration(15))}, nil},
	} {
		require.True(t, c.want == recommend(c.rows, c.targets).Row, name)
	}
}

// randomLoad returns a scenario whose provider, deadline or wrong answers may lose work at some limits.
func randomLoad(r *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	return fmt.Sprintf(`{seed: %d, %s %s models: {m: {input: 1, output: 2, %s}}, tasks: [
		{name: a, model: m, input_tokens: 100, delay: %s, retries: %d, backoff: 50ms, fail: %s},
		{name: b, needs: a, delay: 20ms %s}]}`,
		r.IntN(1000), oneOf("", "arrivals: {rate: 20/s, count: 60},", "arrivals: {rate: 80/s, count: 60},"), oneOf("", "", "deadline: 2s,"),
		oneOf("capacity: 3", "capacity: 8", "capacity: 100"), oneOf("100ms", "{mean: 100ms}"), r.IntN(3), oneOf("0%", "0%", "5%"), oneOf("", ", value: 3"))
}

func TestSweepAndSimulateAgreeAndLoseNoWorkNeedlessly(t *testing.T) {
	grid, err := ParseGrid(nil, []string{"limit=2,4,16,0"})
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	var agreed, lossAvoided int
	for range 60 {
		text := strings.ReplaceAll(randomLoad(random), "\t", " ")
		s := parse(t, text)
		if s.Arrivals == nil {
			s.Copies = 24
		}
		sweep, err := Experiment{Engine: simulator{}, Scenario: s}.Sweep(t.Context(), []int{2, 4, 16, 0}, noProgress)
		require.NoError(t, err, text)
		f, err := NewForecast(t.Context(), s, grid, 1, Targets{})
		require.NoError(t, err, text)
		require.NoError(t, f.Run(t.Context(), noProgress), text)

		switch {
		case f.choice.Row != nil:
			require.Equal(t, &f.choice.Row.Scenario.Limit, sweep.Recommended, text)
			agreed++
		case sweep.Recommended != nil:
			require.False(t, isCandidate(sweep.choice.best), "only a sweep takes a limit that cannot keep up or succeed: %s", text)
		}

		losesNone := func(r *gridRow) bool { return r.Success.Mean == 1 }
		if !f.anyRow(losesNone) || f.allRows(losesNone) {
			continue
		}
		lossAvoided++
		for _, chosen := range []*gridRow{sweep.choice.best, f.choice.Row, recommend(f.rows, Targets{P95: new(time.Second)}).Row} {
			require.True(t, chosen == nil || losesNone(chosen), text)
		}
	}
	require.Greater(t, agreed, 20)
	require.Greater(t, lossAvoided, 10)
}

func TestRowsAtOtherLoadsHaveTheirOwnDemands(t *testing.T) {
	s, err := fixtures.Parse("f", strings.NewReader("limit: 2\narrivals: {rate: 1/s, count: 5}\ntasks: [{name: a, delay: 1s}]"))
	require.NoError(t, err)
	row := &gridRow{Varied: []fixtures.Setting{{Path: "limit", Value: "2"}}, Scenario: s}
	points := []*gridRow{atLoad(row, 60), atLoad(row, 240)}
	quiet := func(int, int) {}
	require.NoError(t, runRows(t.Context(), simulator{}, points, 1, 0, quiet))
	require.True(t, points[0].keepsUp())
	require.False(t, points[1].keepsUp())
	require.NoError(t, runRows(t.Context(), simulator{}, nil, 1, 0, quiet), "a batch has no curve")
}
