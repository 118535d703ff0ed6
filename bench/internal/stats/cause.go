// Package attribute works out which of some crossed keys explains the failures, for the tasks of a
// run and for recorded outcomes alike. It also splits recorded outcomes by their columns.
package stats

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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

// A key matters only on strong evidence, and is cleared only if there is not even weak evidence
// against it. In between, nothing is said.
const (
	strongEvidence = 0.01
	weakEvidence   = 0.05
	// leastTasks is the fewest that a group needs to be compared or quoted, and the fewest failures to explain.
	leastTasks = 5
)

// FindCause compares each key's labels among groups that agree on all the other keys. It returns
// nil unless one key clearly explains the failures. A key alone never does, as it may stand for another.
func FindCause(keys []string, groups []Tries) *Cause {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g Tries) bool { return g.Count == 0 })
	all := sum(groups)
	if len(keys) < 2 || all.Failures == 0 || all.failedWitnesses() < leastTasks {
		return nil
	}
	var effects []effect
	for at := range keys {
		if len(ByLabel(at, groups)) > 1 {
			effects = append(effects, effectOf(at, groups))
		}
	}
	mostlyUncompared := func(e effect) bool { return 2*e.failures <= all.Failures }
	if len(effects) == 0 || slices.ContainsFunc(effects, mostlyUncompared) {
		return nil
	}
	suspect := slices.MaxFunc(effects, func(a, b effect) int { return cmp.Compare(a.explained, b.explained) })
	labels := slices.DeleteFunc(ByLabel(suspect.at, groups), tooFew)
	if suspect.chance >= strongEvidence || len(labels) < 2 {
		return nil
	}

	cause := &Cause{
		Key:     keys[suspect.at],
		Worst:   slices.MaxFunc(labels, byShare).failures(),
		Best:    slices.MinFunc(labels, byShare).failures(),
		Cleared: []string{},
		Lesser:  []string{},
	}
	// This share of the failures would remain if every try had the best label.
	remaining := cause.Best.Share() / all.share()
	if remaining > 0.5 {
		return nil
	}
	for _, e := range effects {
		switch {
		case e.at == suspect.at:
		case e.chance >= weakEvidence && 2*e.gap() <= suspect.gap(): // a wide gap in few tasks clears nothing
			cause.Cleared = append(cause.Cleared, keys[e.at])
		case e.chance < strongEvidence && 3*e.explained <= suspect.explained && remaining <= 0.25:
			cause.Lesser = append(cause.Lesser, keys[e.at])
		default:
			return nil
		}
	}
	return cause
}

// Failures counts the tries with one label, and those that failed.
type Failures struct {
	Label    string `json:"label"`
	Tries    int64  `json:"tries"`
	Failures int64  `json:"failures"`
}

// Share returns the share of the tries that failed.
func (f Failures) Share() float64 { return float64(f.Failures) / float64(f.Tries) }

// Sentence says which key explains the failures, for run and for route.
func (c *Cause) Sentence() string {
	sentence := fmt.Sprintf("%s explains the failures: %s fail with %s and %s with %s",
		c.Key, doc.Share(c.Worst.Share()), cmp.Or(c.Worst.Label, "(none)"), doc.Share(c.Best.Share()), cmp.Or(c.Best.Label, "(none)"))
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
