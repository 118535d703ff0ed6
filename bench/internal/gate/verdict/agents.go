package verdict

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// withOldNames returns the new result with each reworded agent under its old name. An agent with no label is named
// by its instructions, and would else seem to be gone, which excuses the replies that it has lost.
func withOldNames(old, current *samples.Benchmark) *samples.Benchmark {
	if old.Basis == nil || current.Basis == nil {
		return current
	}
	oldNames := matchAgents(old.Basis.Sketches, current.Basis.Sketches)
	if len(oldNames) == 0 {
		return current
	}
	renamed, basis := *current, *current.Basis
	renamed.Basis, renamed.Callers, basis.Calls = &basis, slices.Clone(renamed.Callers), slices.Clone(basis.Calls)
	for i, caller := range renamed.Callers {
		renamed.Callers[i].Agent = cmp.Or(oldNames[caller.Agent], caller.Agent)
	}
	for i, group := range basis.Calls {
		basis.Calls[i].Agent = cmp.Or(oldNames[group.Agent], group.Agent)
	}
	if current.Breakdown != nil {
		b := samples.Breakdown{Workflows: current.Breakdown.Workflows, Parts: slices.Clone(current.Breakdown.Parts), Path: slices.Clone(current.Breakdown.Path)}
		for i, part := range b.Parts {
			b.Parts[i].Agent = cmp.Or(oldNames[part.Agent], part.Agent)
		}
		for i, share := range b.Path {
			b.Path[i].Agent = cmp.Or(oldNames[share.Agent], share.Agent)
		}
		renamed.Breakdown = &b
	}
	return &renamed
}

// matchAgents pairs those that only the new side has with those that only the old one has, the most alike first.
// However unlike they are, no agent counts as gone while another has come.
func matchAgents(old, current map[string]string) (oldNames map[string]string) {
	type candidate struct {
		old, current string
		likeness     float64
	}
	var candidates []candidate
	for _, before := range slices.Sorted(maps.Keys(old)) {
		for _, after := range slices.Sorted(maps.Keys(current)) {
			if current[before] == "" && old[after] == "" {
				candidates = append(candidates, candidate{before, after, recording.Sketch(old[before]).Likeness(recording.Sketch(current[after]))})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.likeness, a.likeness) })
	oldNames = map[string]string{}
	taken := map[string]bool{}
	for _, c := range candidates {
		if !taken[c.old] && oldNames[c.current] == "" {
			oldNames[c.current], taken[c.old] = c.old, true
		}
	}
	return oldNames
}
