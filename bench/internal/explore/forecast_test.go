package explore

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/stats"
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

func TestTheChosenRowIsAlwaysOnACurve(t *testing.T) {
	var curves []loadCurve
	for range 20 {
		curves = append(curves, loadCurve{Points: []*gridRow{{}}})
	}
	for _, c := range curves {
		sampled := sample(curves, c.Points[0])
		require.Len(t, sampled, mostCurves)
		require.True(t, slices.ContainsFunc(sampled, func(s loadCurve) bool { return s.Points[0] == c.Points[0] }))
	}
}

func TestTheFailedShareNeverHidesAFailure(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 1: "100%", 0.625: "62.5%", 0.000012: "0.001%", 0.99998: "99.998%"} {
		require.Equal(t, want, failedShare(&gridRow{means: means{Success: stats.Estimate{Mean: 1 - share, Seeds: 1}}}))
	}
}
