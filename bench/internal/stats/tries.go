package stats

import (
	"cmp"
	"maps"
	"slices"
)

// Tries counts those that have the same labels, one for each key.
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

// witnesses is the number of tasks, since the tries of one task tend to end alike. It is less if
// a few tasks have most of the tries (Kish's effective sample size).
func (t Tries) witnesses() float64 {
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

func (t Tries) failedWitnesses() float64 {
	return float64(t.Failures) * t.witnesses() / float64(t.Count)
}

func tooFew(t Tries) bool { return t.witnesses() < leastTasks }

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

// ByLabel adds up the groups by the key at one place.
func ByLabel(at int, groups []Tries) (labels []Tries) {
	for _, part := range Gather(groups, func(g Tries) string { return g.Labels[at] }) {
		labels = append(labels, sum(part, part[0].Labels[at]))
	}
	return labels
}

// Gather puts together the items that have the same name. The parts are in the order of their
// names, so that sums of floats round alike each time.
func Gather[T any](items []T, nameOf func(T) string) (parts [][]T) {
	named := map[string][]T{}
	for _, item := range items {
		name := nameOf(item)
		named[name] = append(named[name], item)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		parts = append(parts, named[name])
	}
	return parts
}
