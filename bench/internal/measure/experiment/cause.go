package experiment

import "slices"

// A Cause is the one key, of several that were crossed, that explains the failures.
// A rejected result counts as a failure here, and a cancelled task does not count.
type Cause struct {
	Key string `json:"key"`
	// Worst and Best are its labels with the highest and the lowest share of failures.
	Worst Failures `json:"worst"`
	Best  Failures `json:"best"`
	// Cleared has the other keys, which make no clear difference among tasks that are otherwise
	// alike. It leaves out a key that has only one label.
	Cleared []string `json:"cleared"`
}

// Failures counts the tasks with one label that were not cancelled, and those that did not succeed.
type Failures struct {
	Label    string `json:"label"`
	Tasks    int64  `json:"tasks"`
	Failures int64  `json:"failures"`
}

// Share returns the share of the tasks that did not succeed.
func (f Failures) Share() float64 { return float64(f.Failures) / float64(f.Tasks) }

func (f *Failures) add(other Failures) {
	f.Tasks += other.Tasks
	f.Failures += other.Failures
}

func failuresOf(g *Group) Failures {
	return Failures{Tasks: g.Tasks - g.Cancelled, Failures: g.Failed + g.Rejected}
}

// A cause is named only on strong evidence, and another key is cleared only if there is not even
// weak evidence against it. In between, nothing is said.
const (
	strongEvidence = 0.01
	weakEvidence   = 0.05
	// leastTasks is the fewest that a group needs to be compared, and the fewest failures to explain.
	leastTasks = 5
)

// findCause compares each key's labels among tasks that agree on all the other keys.
// If two keys always go together there are no such tasks, and so it finds nothing.
func findCause(keys []string, groups []*Group) *Cause {
	var all Failures
	for _, g := range groups {
		all.add(failuresOf(g))
	}
	if len(keys) < 2 || all.Failures < leastTasks {
		return nil
	}
	effects := map[string]effect{}
	var varied []string
	var suspect string
	for _, key := range keys {
		if len(failuresBy(key, groups)) < 2 {
			continue
		}
		e := effectOf(key, keys, groups)
		if 2*e.failures <= all.Failures { // most failures are where this key cannot be compared
			return nil
		}
		if e.chance() < strongEvidence {
			suspect = key
		}
		effects[key] = e
		varied = append(varied, key)
	}
	if suspect == "" {
		return nil
	}
	others := slices.DeleteFunc(varied, func(key string) bool { return key == suspect })
	for _, key := range others {
		// With few tasks even a wide gap may be chance, but it does not clear the key.
		if effects[key].chance() < weakEvidence || 2*effects[key].gap() > effects[suspect].gap() {
			return nil
		}
	}

	labels := slices.DeleteFunc(failuresBy(suspect, groups), func(f Failures) bool { return f.Tasks < leastTasks })
	cause := &Cause{Key: suspect, Worst: slices.MaxFunc(labels, byShare), Best: slices.MinFunc(labels, byShare), Cleared: others}
	if 2*cause.Best.Share() > all.Share() { // most failures would remain if every task had the best label
		return nil
	}
	return cause
}

// failuresBy adds up the groups by one key. It leaves out labels whose tasks were all cancelled.
func failuresBy(key string, groups []*Group) []Failures {
	var labels []Failures
	places := map[string]int{}
	for _, g := range groups {
		if g.Tasks == g.Cancelled {
			continue
		}
		label := g.Labels[key]
		if _, seen := places[label]; !seen {
			places[label] = len(labels)
			labels = append(labels, Failures{Label: label})
		}
		labels[places[label]].add(failuresOf(g))
	}
	return labels
}
