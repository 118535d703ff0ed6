package gate

import (
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A Rename says that a benchmark, with its sub-benchmarks, has a new name.
type Rename struct{ From, To string }

// undo returns the name as it was before the rename.
func (r Rename) undo(name string) string {
	if rest, found := strings.CutPrefix(name, r.To); found && (rest == "" || rest[0] == '/') {
		return r.From + rest
	}
	return name
}

// oldName returns what a benchmark of the new version was called before.
func (j *job) oldName(name string) string {
	for _, rename := range slices.Backward(j.Renames) {
		name = rename.undo(name)
	}
	return name
}

// benchInOld returns the pattern for old code. It adds the old names of the renamed benchmarks that were chosen.
func (j *job) benchInOld(current *suite) string {
	if current == nil {
		return j.Bench
	}
	patterns := []string{j.Bench}
	for _, result := range current.found.Results {
		if name := j.oldName(result.ID.Name); name != result.ID.Name {
			patterns = append(patterns, samples.Only(name).String())
		}
	}
	return strings.Join(patterns, "|")
}

// noteUnusedRenames points out those that may be misspelled.
func (j *job) noteUnusedRenames(n notes) {
	compared := map[string]bool{}
	for _, c := range j.comparisons {
		compared[c.Name] = true
	}
	for _, row := range j.result.Report.Rows {
		compared[row.Benchmark] = compared[row.Benchmark] || row.Unit != ""
	}
	for _, rename := range j.Renames {
		used := slices.ContainsFunc(j.Renames, func(later Rename) bool { return later.From == rename.To })
		for name := range compared {
			used = used || compared[name] && strings.HasPrefix(name, rename.To)
		}
		if !used {
			n.add(noteNoRename, rename.From+" to "+rename.To)
		}
	}
}

// followMoves files an old package under the key of a new one, if it is gone, and
// no other new package has any of its Benchmark functions.
func (j *job) followMoves(packages [sides]map[string]*pkg, n notes) {
	only := func(s, other side) []string {
		keys := slices.Sorted(maps.Keys(packages[s]))
		return slices.DeleteFunc(keys, func(key string) bool { return packages[other][key] != nil })
	}
	for _, from := range only(before, after) {
		functions := j.versions[before].tests(packages[before][from]).Benchmarks()
		heirs := slices.DeleteFunc(only(after, before), func(to string) bool {
			return !slices.ContainsFunc(functions, j.versions[after].tests(packages[after][to]).Declares)
		})
		if len(heirs) == 1 {
			packages[before][heirs[0]] = packages[before][from]
			delete(packages[before], from)
			n.add(noteMoved, from+" to "+heirs[0])
		}
	}
}
