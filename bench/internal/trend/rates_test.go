package trend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// A simulation draws histories of a timing. Noise is a standard deviation, as a fraction of the level.
type simulation struct {
	snapshots, samples int
	between, within    float64
	level              func(snapshot int) float64
}

// percent returns how many of 1,000 seeded histories meet the condition. go test -v prints it.
func (s simulation) percent(t *testing.T, what string, condition func([]mark) bool) float64 {
	t.Helper()
	const trials = 1000
	random := rand.New(rand.NewPCG(1, uint64(s.snapshots)))
	met := 0
	for range trials {
		f := figure{figureName: figureName{Unit: samples.Wall}, Better: "lower"}
		for i := range s.snapshots {
			level := s.level(i) * math.Exp(s.between*random.NormFloat64())
			var values []float64
			for range s.samples {
				values = append(values, level*math.Exp(s.within*random.NormFloat64()))
			}
			f.Points = append(f.Points, point{Snapshot: i, Value: stats.Median(values), Samples: values})
		}
		f.judge(0.03)
		if condition(f.Marks) {
			met++
		}
	}
	percent := 100 * float64(met) / trials
	t.Logf("%2d snapshots of %2d samples, noise %2.0f%% between and %2.0f%% within: %5.1f%% %s",
		s.snapshots, s.samples, 100*s.between, 100*s.within, percent, what)
	return percent
}

func flat(int) float64 { return 100 }

func marked(marks []mark) bool { return len(marks) > 0 }

func TestFlatHistoriesAreSeldomMarked(t *testing.T) {
	for _, c := range []struct {
		samples             int
		between, within     float64
		mostShort, mostLong float64 // percent, with up to 5 snapshots and with more
	}{
		{10, 0.02, 0.01, 1, 2},
		{10, 0.05, 0.01, 7, 3},
		{10, 0.10, 0.02, 20, 4},
		{3, 0.02, 0.10, 7, 3},
		{1, 0.02, 0.02, 2, 3},
	} {
		for _, snapshots := range []int{2, 3, 5, 10, 30} {
			most := c.mostLong
			if snapshots <= 5 {
				most = c.mostShort
			}
			s := simulation{snapshots, c.samples, c.between, c.within, flat}
			assert.LessOrEqual(t, s.percent(t, "marked", marked), most)
		}
	}
}

func TestStepsAreFoundWhereTheyAre(t *testing.T) {
	for _, c := range []struct {
		snapshots, at, samples int
		rise, between, least   float64
	}{
		{2, 1, 3, 0.5, 0.02, 98},
		{2, 1, 1, 0.5, 0.02, 98},
		{2, 1, 3, 0.3, 0.02, 75},
		{3, 2, 3, 0.3, 0.02, 90},
		{3, 1, 3, 0.3, 0.02, 90},
		{4, 2, 3, 0.3, 0.02, 95},
		{5, 4, 3, 0.3, 0.02, 95},
		{5, 4, 3, 1, 0.05, 95},
		{10, 5, 10, 0.1, 0.02, 85},
		{10, 5, 10, 0.3, 0.05, 90},
		{30, 15, 10, 0.1, 0.02, 90},
		{30, 29, 10, 0.2, 0.02, 95},
	} {
		level := func(i int) float64 {
			if i >= c.at {
				return 100 * (1 + c.rise)
			}
			return 100
		}
		found := func(marks []mark) bool {
			return slices.ContainsFunc(marks, func(m mark) bool {
				return m.Kind == step && m.Verdict == worse && m.From < c.at && c.at <= m.To
			})
		}
		s := simulation{c.snapshots, c.samples, c.between, 0.01, level}
		what := fmt.Sprintf("find the step of %.0f%% at snapshot %d", 100*c.rise, c.at+1)
		assert.GreaterOrEqual(t, s.percent(t, what, found), c.least)
	}
}

func TestCreepIsFoundAsCreep(t *testing.T) {
	onlyCreep := func(marks []mark) bool {
		return marked(marks) && !slices.ContainsFunc(marks, func(m mark) bool { return m.Kind != creep || m.Verdict != worse })
	}
	for _, c := range []struct {
		snapshots            int
		rise, between, least float64
	}{
		{5, 0.025, 0.002, 90},
		{10, 0.02, 0.01, 95},
		{10, 0.02, 0.02, 85},
		{20, 0.01, 0.02, 90},
		{30, 0.01, 0.05, 85},
		{50, 0.002, 0.02, 90},
	} {
		level := func(i int) float64 { return 100 * math.Pow(1+c.rise, float64(i)) }
		s := simulation{c.snapshots, 10, c.between, 0.01, level}
		what := fmt.Sprintf("find creep of %.1f%% a snapshot, and no step", 100*c.rise)
		assert.GreaterOrEqual(t, s.percent(t, what, onlyCreep), c.least)
	}
}

func TestASpikeIsSeldomMarked(t *testing.T) {
	for _, c := range []struct{ snapshots, at int }{{3, 1}, {4, 1}, {5, 3}, {10, 5}, {10, 8}, {30, 15}} {
		level := func(i int) float64 {
			if i == c.at {
				return 150
			}
			return 100
		}
		s := simulation{c.snapshots, 10, 0.02, 0.01, level}
		assert.LessOrEqual(t, s.percent(t, fmt.Sprint("marked, with a spike of 50% at snapshot ", c.at+1), marked), 3.0)
	}
}
