package stats

import (
	"fmt"
	"math"
	"slices"

	"github.com/aclements/go-moremath/mathx"
)

// An effect is what one key does to the share of failures while the other keys are held still. It is
// summed over strata: sets of groups that differ in that key alone.
type effect struct {
	at       int   // the key's place among the labels
	failures int64 // in the groups that were compared
	// weightedGaps sums each stratum's widest gap between two shares, times its failures.
	weightedGaps float64
	// explained is the sum of squares between the key's labels: the variance that it accounts for.
	explained float64
	// chance is about how often luck alone would give so large an effect.
	chance float64
}

func effectOf(at int, groups []Tries) effect {
	e := effect{at: at, chance: 1}
	otherLabels := func(g Tries) string { return fmt.Sprintf("%q%q", g.Labels[:at], g.Labels[at+1:]) }
	var pearson, likelihood, freedom float64
	var tested []Tries
	for _, stratum := range Gather(slices.DeleteFunc(slices.Clone(groups), tooFew), otherLabels) {
		if len(stratum) < 2 {
			continue
		}
		all := sum(stratum)
		e.failures += all.Failures
		if all.Failures == 0 || all.Failures == all.Count {
			continue // all is alike, and nothing is left to chance
		}
		tested = append(tested, stratum...)
		freedom += float64(len(stratum) - 1)
		e.weightedGaps += float64(all.Failures) * (slices.MaxFunc(stratum, byShare).share() - slices.MinFunc(stratum, byShare).share())
		expected := total(stratum, Tries.failedWitnesses) / total(stratum, Tries.witnesses)
		for _, g := range stratum {
			seen := g.share()
			e.explained += float64(g.Count) * (seen - all.share()) * (seen - all.share())
			pearson += g.witnesses() * (seen - expected) * (seen - expected) / (expected * (1 - expected))
			likelihood += 2 * g.witnesses() * (surprise(seen, expected) + surprise(1-seen, 1-expected))
		}
	}
	// Pearson's statistic overstates the evidence if failures are rare, and the likelihood ratio does if groups are small.
	statistic := min(pearson, likelihood)
	if statistic > 0 {
		// Strata that have the same tasks repeat one comparison, so they are averaged and not added.
		repeats := total(tested, Tries.witnesses) / total(ByLabel(at, tested), Tries.witnesses)
		e.chance = mathx.GammaIncComp(freedom/repeats/2, statistic/repeats/2)
	}
	return e
}

// gap is how far apart the key's labels are in their shares of failures, where the failures are.
func (e effect) gap() float64 { return e.weightedGaps / float64(e.failures) }

func surprise(seen, expected float64) float64 {
	if seen == 0 {
		return 0
	}
	return seen * math.Log(seen/expected)
}

func total(groups []Tries, figure func(Tries) float64) (total float64) {
	for _, g := range groups {
		total += figure(g)
	}
	return total
}
