package explore

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

func TestSplitList(t *testing.T) {
	for list, want := range map[string][]string{
		"1, 2 ,3":                     {"1", "2", "3"},
		"{p50: 1s, p95: 2s},3s":       {"{p50: 1s, p95: 2s}", "3s"},
		"{samples: [1s, 2s]},[a, b]":  {"{samples: [1s, 2s]}", "[a, b]"},
		`"a,\"b",'c,}', 'it''s, too'`: {`"a,\"b"`, "'c,}'", "'it''s, too'"},
		"o'clock,llama3:8b,o'brien":   {"o'clock", "llama3:8b", "o'brien"},
	} {
		got, err := splitList(list)
		require.NoError(t, err, list)
		require.Equal(t, want, got)
	}
}

func TestSettingsAreOrderedBySize(t *testing.T) {
	for path, rising := range map[string][]string{
		"limit":           {"9", "10", "0"},
		"models.m.rpm":    {"500", `"1,000"`, "none"},
		"tasks.a.hedge":   {"900ms", "2 sec", "1m", "none"},
		"tasks.a.retries": {"none", "1", "2"},
		"tasks.a.fail":    {"2%", "0.1", "20%"},
		"arrivals.rate":   {"100/h", "90/min", "2/s"},
	} {
		for i := range len(rising) - 1 {
			low := rowWith(path, rising[i], 1)
			high := rowWith(path, rising[i+1], 1)
			require.True(t, smaller(low, high), "%v", low.Varied)
			require.False(t, smaller(high, low), "%v", low.Varied)
		}
	}
	require.False(t, smaller(rowWith("tasks.a.model", "3", 1), rowWith("tasks.a.model", "4", 1)), "names have no size")
}

// rowWith returns a row that has a run for each cost, with a p95 of a second.
func rowWith(path, value string, costs ...ledger.Money) *Row {
	row := &Row{Varied: []fixtures.Setting{{Path: path, Value: value}}}
	for _, cost := range costs {
		latency := fixtures.Latency{Workflows: 100, Succeeded: 100, P95: time.Second}
		row.Runs = append(row.Runs, SeedRun{Latency: latency, Totals: ledger.Totals{Cost: cost}})
	}
	row.Means = figuresOf(row.Runs)
	return row
}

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
		rec := Recommend([]*Row{large, small}, Targets{})
		require.Equal(t, c.ties, rec.Row == small, name)
		require.Same(t, large, rec.Cheapest, name)
	}
}

func TestTheEarlierRowWinsIfNeitherIsSmaller(t *testing.T) {
	rows := []*Row{rowWith("tasks.a.model", "z", 5), rowWith("tasks.a.model", "a", 5)}
	require.Same(t, rows[0], Recommend(rows, Targets{}).Row)
}

func TestOnlyRowsThatCouldWinAreDoubts(t *testing.T) {
	rows := []*Row{rowWith("limit", "1", 5, 5), rowWith("limit", "2", 5, 5), rowWith("limit", "3", 5, 5), rowWith("limit", "4", 5, 5)}
	rows[0].P95 = Estimate{Mean: 30, Margin: 2, Seeds: 2}
	rows[1].P95 = Estimate{Mean: 21, Margin: 2, Seeds: 2}
	rows[2].P95 = Estimate{Mean: 19, Margin: 2, Seeds: 2}
	rows[3].P95 = Estimate{Mean: 19, Margin: 2, Seeds: 2}
	rec := Recommend(rows, Targets{P95: new(time.Duration(20))})
	require.Same(t, rows[2], rec.Row)
	require.Equal(t, rows[1:3], rec.Doubts)
}

func TestIntervals(t *testing.T) {
	mean := meanOf([]float64{1, 2, 3, 4, 5})
	require.Equal(t, 3.0, mean.Mean)
	require.InDelta(t, 2.776*0.7071, mean.Margin, 1e-3, "t for 4 degrees of freedom, times the standard error")
	require.False(t, meanOf([]float64{7}).HasInterval())

	require.Equal(t, 10.0, ratioOf([]float64{10, 10}, []float64{2, 0}).Mean, "a seed with no outcome still costs")
	require.InDelta(t, mean.Margin/10, ratioOf([]float64{1, 2, 3, 4, 5}, []float64{10, 10, 10, 10, 10}).Margin, 1e-9)
	require.False(t, ratioOf([]float64{1}, []float64{0}).Known())
}

func TestTheChosenRowIsAlwaysOnACurve(t *testing.T) {
	var curves []Curve
	for range 20 {
		curves = append(curves, Curve{Points: []*Row{{}}})
	}
	for _, c := range curves {
		sampled := sample(curves, c.Points[0])
		require.Len(t, sampled, mostCurves)
		require.True(t, slices.ContainsFunc(sampled, func(s Curve) bool { return s.Points[0] == c.Points[0] }))
	}
}
