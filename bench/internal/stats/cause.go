package stats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aclements/go-moremath/mathx"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// A Cause is the one key, of several that were crossed, that explains the failures.
type Cause struct {
	Key string `json:"key"`
	// Worst and Best are its labels with the highest and the lowest share of failures, of those with enough tasks.
	Worst Failures `json:"worst"`
	Best  Failures `json:"best"`
	// Among tries that are otherwise alike, the Cleared keys make no clear difference, and the Lesser
	// ones a much smaller one. A key that has only one label is in neither.
	Cleared []string `json:"cleared"`
	Lesser  []string `json:"lesser"`
}

// Failures counts the tries with one label, and those that failed.
type Failures struct {
	Label    string `json:"label"`
	Tries    int64  `json:"tries"`
	Failures int64  `json:"failures"`
}

// share returns the share of the tries that failed.
func (f Failures) share() float64 { return float64(f.Failures) / float64(f.Tries) }

// These are p-values. A key is named only on strong evidence, and is cleared only if there is not even
// weak evidence against it. In between, nothing is said.
const (
	strongEvidence = 0.01
	weakEvidence   = 0.05
	// leastTasks is the fewest that a group needs to be compared or quoted, and the fewest failures to explain.
	leastTasks = 5
)

// FindCause compares each key's labels among groups that agree on all the other keys. It returns
// nil unless one key clearly explains the failures. A key alone never does, as it may stand for another.
func FindCause(keys []string, groups []Tries) *Cause {
	groups = Filter(groups, func(g Tries) bool { return g.Count > 0 })
	all := sum(groups)
	if len(keys) < 2 || all.Failures == 0 || all.effectiveFailures() < leastTasks {
		return nil
	}
	var effects []effect
	for at := range keys {
		if len(byLabel(at, groups)) > 1 {
			effects = append(effects, effectOf(at, groups))
		}
	}
	mostlyUncompared := func(e effect) bool { return 2*e.failures <= all.Failures }
	if len(effects) == 0 || slices.ContainsFunc(effects, mostlyUncompared) {
		return nil
	}
	strongest := slices.MaxFunc(effects, func(a, b effect) int { return cmp.Compare(a.explained, b.explained) })
	labels := slices.DeleteFunc(byLabel(strongest.at, groups), tooFew)
	if strongest.pValue >= strongEvidence || len(labels) < 2 {
		return nil
	}

	cause := &Cause{
		Key:     keys[strongest.at],
		Worst:   slices.MaxFunc(labels, byShare).failures(),
		Best:    slices.MinFunc(labels, byShare).failures(),
		Cleared: []string{},
		Lesser:  []string{},
	}
	// This share of the failures would remain if every try had the best label.
	remaining := cause.Best.share() / all.share()
	if remaining > 0.5 {
		return nil
	}
	for _, e := range effects {
		switch {
		case e.at == strongest.at:
		case e.pValue >= weakEvidence && 2*e.gap() <= strongest.gap(): // a wide gap in few tasks clears nothing
			cause.Cleared = append(cause.Cleared, keys[e.at])
		case e.pValue < strongEvidence && 3*e.explained <= strongest.explained && remaining <= 0.25:
			cause.Lesser = append(cause.Lesser, keys[e.at])
		default:
			return nil
		}
	}
	return cause
}

// Sentence says which key explains the failures, for run and for route.
func (c *Cause) Sentence() string {
	sentence := fmt.Sprintf("%s explains the failures: %s fail with %s and %s with %s",
		c.Key, doc.Share(c.Worst.share()), doc.Label(c.Worst.Label), doc.Share(c.Best.share()), doc.Label(c.Best.Label))
	others := slices.Concat(makes(c.Cleared, "no clear difference"), makes(c.Lesser, "a much smaller difference"))
	if len(others) == 0 {
		return sentence + "."
	}
	return fmt.Sprintf("%s, and with the same %s, %s.", sentence, c.Key, strings.Join(others, ", and "))
}

func makes(keys []string, what string) []string {
	switch len(keys) {
	case 0:
		return nil
	case 1:
		return []string{keys[0] + " makes " + what}
	}
	return []string{doc.List(keys, " and ") + " make " + what}
}

// Tries counts the tries that have the same labels, one for each key.
type Tries struct {
	Labels          []string
	Count, Failures int64
	// OfTask has the number of tries of each task. It is empty if each try is a task of its own.
	OfTask map[string]int64
}

func (t Tries) share() float64 { return float64(t.Failures) / float64(t.Count) }

func byShare(a, b Tries) int { return cmp.Compare(a.share(), b.share()) }

func (t Tries) failures() Failures {
	return Failures{Label: t.Labels[0], Tries: t.Count, Failures: t.Failures}
}

// effectiveTasks is the number of tasks, since the tries of one task tend to end alike. It is less if
// a few tasks have most of the tries (Kish's effective sample size).
func (t Tries) effectiveTasks() float64 {
	count := float64(t.Count)
	if len(t.OfTask) == 0 {
		return count
	}
	var squares int64
	for _, tries := range t.OfTask {
		squares += tries * tries
	}
	return count * count / float64(squares)
}

func (t Tries) effectiveFailures() float64 {
	return float64(t.Failures) * t.effectiveTasks() / float64(t.Count)
}

func tooFew(t Tries) bool { return t.effectiveTasks() < leastTasks }

func sum(groups []Tries, labels ...string) Tries {
	all := Tries{Labels: labels, OfTask: map[string]int64{}}
	for _, g := range groups {
		all.Count += g.Count
		all.Failures += g.Failures
		for task, tries := range g.OfTask {
			all.OfTask[task] += tries
		}
	}
	return all
}

// byLabel adds up the groups by the key at one place.
func byLabel(at int, groups []Tries) (labels []Tries) {
	for _, part := range Gather(groups, func(g Tries) string { return g.Labels[at] }) {
		labels = append(labels, sum(part, part[0].Labels[at]))
	}
	return labels
}

// An effect is what one key does to the share of failures while the other keys are held still. It is
// summed over strata: sets of groups that differ in that key alone.
type effect struct {
	at       int   // the key's place among the labels
	failures int64 // in the groups that were compared
	// weightedGaps sums each stratum's widest gap between two shares, times its failures.
	weightedGaps float64
	// explained is the sum of squares between the key's labels: the variance that it accounts for.
	explained float64
	// pValue is about how often chance alone would give so large an effect.
	pValue float64
}

func effectOf(at int, groups []Tries) effect {
	e := effect{at: at, pValue: 1}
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
		expected := total(stratum, Tries.effectiveFailures) / total(stratum, Tries.effectiveTasks)
		for _, g := range stratum {
			seen := g.share()
			e.explained += float64(g.Count) * (seen - all.share()) * (seen - all.share())
			pearson += g.effectiveTasks() * (seen - expected) * (seen - expected) / (expected * (1 - expected))
			likelihood += gTerm(g.effectiveTasks(), seen, expected)
		}
	}
	// Pearson's statistic overstates the evidence if failures are rare, and the likelihood ratio does if groups are small.
	statistic := min(pearson, likelihood)
	if statistic > 0 {
		// Strata that have the same tasks repeat one comparison, so they are averaged and not added.
		repeats := total(tested, Tries.effectiveTasks) / total(byLabel(at, tested), Tries.effectiveTasks)
		e.pValue = mathx.GammaIncComp(freedom/repeats/2, statistic/repeats/2)
	}
	return e
}

// gap is how far apart the key's labels are in their shares of failures, where the failures are.
func (e effect) gap() float64 { return e.weightedGaps / float64(e.failures) }

func total(groups []Tries, figure func(Tries) float64) (total float64) {
	for _, g := range groups {
		total += figure(g)
	}
	return total
}
