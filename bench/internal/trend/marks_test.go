package trend

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// judged returns a figure with one sample in each snapshot. Lower is better, except in MB/s and widgets.
func judged(unit string, threshold float64, values ...float64) *figure {
	info := samples.KnownUnits()[unit]
	f := &figure{figureName: figureName{Unit: unit}, Exact: info.Exact(), Better: info.Better}
	for i, value := range values {
		f.Points = append(f.Points, point{Snapshot: i, Value: value, Samples: []float64{value}})
	}
	f.judge(threshold)
	return f
}

func story(f *figure) string {
	parts := []string{string(f.Verdict)}
	for _, m := range f.Marks {
		part := fmt.Sprintf("%s %d-%d %.4g>%.4g", m.Kind, m.From, m.To, m.Before, m.After)
		if m.Unconfirmed {
			part += "?"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func TestMarks(t *testing.T) {
	for _, c := range []struct {
		unit   string
		values []float64
		want   string
	}{
		{"ns/op", []float64{100}, "not compared"},
		{"ns/op", []float64{100, 102}, "steady"},
		{"ns/op", []float64{100, 110}, "unclear"},
		{"ns/op", []float64{100, 150}, "worse, step 0-1 100>150?"},
		{"ns/op", []float64{100, 101, 99, 100, 120}, "worse, step 3-4 100>120?"},
		{"ns/op", []float64{100, 100, 50, 50}, "better, step 1-2 100>50"},
		{"MB/s", []float64{100, 100, 50, 50}, "worse, step 1-2 100>50"},
		{"widgets", []float64{100, 100, 50, 50}, "changed, step 1-2 100>50"},
		{"ns/op", []float64{100, 150, 230}, "worse, step 0-1 100>150?, step 1-2 150>230?"},
		{"ns/op", []float64{100, 100, 150, 150, 100, 100}, "came back, step 1-2 100>150, step 3-4 150>100"},
		{"ns/op", []float64{100, 200, 100}, "steady"},
		{"ns/op", []float64{100, 100, 100, 200, 100}, "steady"},
		{"ns/op", []float64{100, 100, 100, 300, 150, 150, 150}, "worse, step 2-4 100>150"},
		{"ns/op", []float64{100, 300, 100, 100, 100, 100, 150, 150, 150, 150}, "worse, step 5-6 100>150"},
		{"ns/op", []float64{100, 130, 100, 130, 100, 130}, "unclear"},
		{"ns/op", []float64{100, 102, 104, 106, 108}, "worse, creep 0-4 100>108"},
		{
			"ns/op", []float64{100, 102, 104, 106, 108, 110, 112, 114, 200, 200, 200},
			"worse, creep 0-7 100>114, step 7-8 114>200",
		},
		{"B/op", []float64{100, 100, 100, 102, 102, 102, 104, 104, 104}, "worse, creep 2-6 100>104"},
		{"B/op", []float64{100, 102, 104, 106, 108, 106, 104, 102, 100}, "came back, creep 0-4 100>108, creep 4-8 108>100"},
		{"B/op", []float64{100, 100, 103, 103}, "steady"},
		{"allocs/op", []float64{10, 11}, "worse, step 0-1 10>11?"},
		{"allocs/op", []float64{0, 0, 0}, "steady"},
		{"allocs/op", []float64{0, 0, 1, 1, 5000, 5000}, "worse, step 1-2 0>1, step 3-4 1>5000"},
		{"overhead-ns/op", []float64{-50, -50, 400, 400}, "worse, step 1-2 -50>400"},
		{"tokens/op", []float64{1000, 1001, 1000}, "came back, step 0-1 1000>1001, step 1-2 1001>1000"},
		{"value/op", []float64{1000, 999}, "worse, step 0-1 1000>999"},
	} {
		assert.Equal(t, c.want, story(judged(c.unit, 0.03, c.values...)), "%s %v", c.unit, c.values)
	}
}

func TestTheThresholdHoldsBackOnlyMeasuredFigures(t *testing.T) {
	require.Equal(t, steady, judged("ns/op", 0.6, 100, 100, 150, 150).Verdict)
	require.Equal(t, worse, judged("tokens/op", 0.6, 100, 100, 150, 150).Verdict)
}

func TestAnExactFigureWhoseSamplesOverlapIsUnclear(t *testing.T) {
	f := &figure{Exact: true, Points: []point{
		{Snapshot: 0, Value: 5, Samples: []float64{5, 5, 6}},
		{Snapshot: 1, Value: 6, Samples: []float64{5, 6, 6}},
	}}
	f.judge(0.03)
	require.Equal(t, "unclear", story(f))
}

func TestAnyHistoryHasOrderedMarksThatPassTheThreshold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.SampledFrom([]float64{0, 1, 100, 101, 102, 104}), rapid.Float64Range(-1e12, 1e12))
		values := rapid.SliceOfN(value, 1, 40).Draw(t, "values")
		threshold := rapid.SampledFrom([]float64{0, 0.03, 1}).Draw(t, "threshold")
		f := judged(rapid.SampledFrom([]string{"ns/op", "B/op"}).Draw(t, "unit"), threshold, values...)

		_, err := json.Marshal(f)
		require.NoError(t, err, "every number is finite")
		reached := 0
		for _, m := range f.Marks {
			require.LessOrEqual(t, reached, m.From)
			require.Less(t, m.From, m.To)
			require.True(t, m.exceeds(threshold), story(f))
			reached = m.To
		}
		if f.Ends.exceeds(threshold) {
			require.NotEqual(t, steady, f.Verdict)
		}
	})
}
