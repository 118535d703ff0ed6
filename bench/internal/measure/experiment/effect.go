package experiment

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// An effect is what one key does to the share of failures while the other keys are held still. It is
// summed over strata: sets of groups that differ in that key alone.
type effect struct {
	// failures counts those in the groups that were compared.
	failures int64
	// weightedGaps sums each stratum's widest gap between two shares, times its failures.
	weightedGaps float64
	// Two statistics for the test of independence, and their degrees of freedom.
	pearson, likelihood float64
	freedom             int
}

func effectOf(key string, keys []string, groups []*Group) effect {
	others := slices.DeleteFunc(slices.Clone(keys), func(k string) bool { return k == key })
	strata := map[string][]Failures{}
	for _, g := range groups {
		if f := failuresOf(g); f.Tasks >= leastTasks {
			name := nameOf(g.Labels, others)
			strata[name] = append(strata[name], f)
		}
	}
	var e effect
	for _, name := range slices.Sorted(maps.Keys(strata)) { // so that the sums round alike each time
		if len(strata[name]) > 1 {
			e.add(strata[name])
		}
	}
	return e
}

func (e *effect) add(stratum []Failures) {
	var all Failures
	for _, f := range stratum {
		all.add(f)
	}
	e.failures += all.Failures
	if all.Failures == 0 || all.Failures == all.Tasks {
		return // all is alike, and nothing is left to chance
	}
	gap := slices.MaxFunc(stratum, byShare).Share() - slices.MinFunc(stratum, byShare).Share()
	e.weightedGaps += gap * float64(all.Failures)
	e.freedom += len(stratum) - 1
	for _, f := range stratum {
		expected := all.Share() * float64(f.Tasks)
		e.addCell(float64(f.Failures), expected)
		e.addCell(float64(f.Tasks-f.Failures), float64(f.Tasks)-expected)
	}
}

func (e *effect) addCell(seen, expected float64) {
	e.pearson += (seen - expected) * (seen - expected) / expected
	if seen > 0 {
		e.likelihood += 2 * seen * math.Log(seen/expected)
	}
}

// gap is how far apart the key's labels are in their shares of failures, where the failures are.
func (e effect) gap() float64 { return e.weightedGaps / float64(max(1, e.failures)) }

// chance returns about how often luck alone would give so large an effect.
//
// Pearson's statistic overstates the evidence if failures are rare, and the likelihood ratio does
// if groups are small, so it takes the lesser. The chi-squared tail is Wilson and Hilferty's.
func (e effect) chance() float64 {
	if e.freedom == 0 {
		return 1
	}
	freedom := float64(e.freedom)
	variance := 2 / (9 * freedom)
	z := (math.Cbrt(min(e.pearson, e.likelihood)/freedom) - (1 - variance)) / math.Sqrt(variance)
	return math.Erfc(z/math.Sqrt2) / 2
}

func byShare(a, b Failures) int { return cmp.Compare(a.Share(), b.Share()) }
