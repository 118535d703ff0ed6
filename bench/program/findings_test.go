package program

import (
	"flag"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
)

var programs = flag.Int("programs", 30, "how many random programs get a fault, and how many get none")

func find(t *testing.T, load string, workflow body) *findings.Ablation {
	t.Helper()
	report, err := setupOf(t, load, workflow).find()
	require.NoError(t, err)
	return report
}

func kindsOf(report *findings.Ablation) (kinds []string) {
	for _, f := range report.Findings {
		kinds = append(kinds, f.Kind+" "+f.Agent)
	}
	return kinds
}

func TestPlantedWasteIsFoundWithTheSavingOfItsMend(t *testing.T) {
	found, right := 0, 0
	for seed := range *programs {
		g := generate(uint64(seed), findings.Kinds[seed%len(findings.Kinds)])
		report := find(t, g.load(), g.workflow)
		var sides [2]*result
		for i := range sides {
			g.isMended = i == 1
			var err error
			sides[i], err = setupOf(t, g.load(), g.workflow).runOnce()
			require.NoError(t, err)
		}
		cost := float64(sides[0].figures.Cost - sides[1].figures.Cost)
		p95 := sides[0].figures.Latency.P95 - sides[1].figures.Latency.P95
		// A saving of next to nothing is right if it is within a hundredth of the whole.
		isNear := func(got, want, whole float64) bool { return math.Abs(got-want) <= max(math.Abs(want)/10, whole/100) }
		isFound, isRight := false, false
		for _, f := range report.Findings {
			if f.Kind == g.fault && f.Agent == g.faulty.name {
				isFound = true
				isRight = isNear(float64(*f.Cost), cost, float64(sides[0].figures.Cost)) && isNear(float64(f.P95), float64(p95), float64(sides[0].figures.Latency.P95))
				if !isRight {
					t.Logf("seed %d, %s %d: saves %v and %v, where the mend saves %.0f and %v", seed, g.fault, g.faulty.variant, f.Cost, f.P95, cost, p95.Round(time.Millisecond))
				}
			}
		}
		if !isFound || len(report.Findings) > 1 {
			t.Logf("seed %d, %s %d: found %q %v", seed, g.faulty.name, g.faulty.variant, kindsOf(report), report.Untested)
		}
		found, right = found+count(isFound), right+count(isRight)
	}
	t.Logf("of %d, %d were found, and %d of those with the right saving", *programs, found, right)
	require.GreaterOrEqual(t, float64(right), 0.95*float64(*programs))
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func TestProgramsWithNoWasteGetNoFinding(t *testing.T) {
	accused := 0
	for seed := range *programs {
		g := generate(uint64(1_000_000+seed), "")
		if report := find(t, g.load(), g.workflow); len(report.Findings)+len(report.Untested) > 0 {
			t.Logf("seed %d: found %q %v", g.seed, kindsOf(report), report.Untested)
			accused++
		}
	}
	t.Logf("of %d, %d got a finding or were not tested", *programs, accused)
	require.LessOrEqual(t, accused, *programs/100)
}
