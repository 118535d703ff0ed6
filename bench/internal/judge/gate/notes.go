package gate

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/judge/verdict"
	"github.com/flowbench/flowbench/bench/internal/measure/gobench"
	"github.com/flowbench/flowbench/bench/internal/measure/source"
)

// notes gather remarks that are the same for many benchmarks or files. Each key is
// a sentence with a place for the names, and each is said once.
type notes map[string][]string

const (
	noteBlended     = "The change edited %s. The new benchmark was run on both sides, so only the code differs."
	noteUnblended   = "The change edited %s, and the new benchmark does not work with the old code. Each side ran its own."
	noteTestsOnly   = "The change edited %s. There is no other code in its package, so each side ran its own."
	noteProgram     = "The change edited %s, which may hold part of the program. Each side ran its own."
	noteProgramData = "The change edited %s. Both programs had the new arrivals, models and tools, and each had its own replies and other files."
	noteAblated     = "Of %s, only the run with all its agents is judged."
	noteDataBlended = "The change edited %s, which the benchmarks use. Both sides had the new version."
	noteDataOwn     = "The change edited %s, which the benchmarks use. Each side had its own, so their work may differ."
	noteShared      = "Benchmarks use %s, which git ignores, so both sides had the working tree's. " +
		"If it is generated, give a set-up command."
	noteMoved     = "A package that moved was compared across the move: %s."
	noteNoRename  = "The rename of %s matches nothing that was compared."
	noteOneLayout = "The linker of %s cannot vary the layout of the code, which takes Go 1.23. " +
		"An edit that only moves a hot loop may be taken for a change."
)

func (n notes) add(sentence string, names ...string) {
	for _, name := range names {
		if !slices.Contains(n[sentence], name) {
			n[sentence] = append(n[sentence], name)
		}
	}
}

func (n notes) addTo(report *verdict.Report) {
	const most = 4
	for _, sentence := range slices.Sorted(maps.Keys(n)) {
		names := n[sentence]
		list := strings.Join(names[:min(most, len(names))], ", ")
		if len(names) > most {
			list += fmt.Sprintf(" and %d more", len(names)-most)
		}
		report.Remark(strings.Replace(sentence, "%s", list, 1))
	}
}

// noteSuite says what a reader should know about a package of the new version.
func (j *job) noteSuite(n notes, s *suite) {
	skipped := s.found.Set.Skipped
	for _, name := range slices.Sorted(maps.Keys(skipped)) {
		n.add("Skipped %s: "+strings.TrimSuffix(skipped[name], ".")+".", name)
	}
	if !s.linker.Shuffles {
		n.add(noteOneLayout, s.ImportPath)
	}

	used := slices.Clone(s.read)
	for _, input := range s.inputs {
		for _, name := range input.EmbedFiles {
			embedded, _ := j.stage.Name(filepath.Join(input.Dir, name))
			used = append(used, embedded)
		}
	}
	for _, name := range s.version.shared {
		if slices.Contains(used, name) {
			n.add(noteShared, name)
		}
	}
}

// noteEdits says what the change did to a benchmark of both versions. It reports
// whether the suite that was chosen for the old side does other work than the new one.
func (j *job) noteEdits(n notes, s suites, chosen *suite, current gobench.Result) (differs bool) {
	function := functionOf(current.ID.Name)
	if !source.SameBenchmark(s.old.tests(), s.current.tests(), function) {
		switch {
		case chosen == s.blended:
			n.add(noteBlended, function)
		case current.Sample.Program:
			n.add(noteProgram, function)
			differs = true
		case s.current.testsOtherCode():
			n.add(noteUnblended, function)
			differs = true
		default:
			n.add(noteTestsOnly, function)
		}
	}
	for _, file := range j.editedData(s.old, s.current) {
		switch {
		case current.Sample.Program:
			n.add(noteProgramData, file)
			differs = true
		case slices.Contains(chosen.version.changes, file):
			n.add(noteDataOwn, file)
			differs = true
		default:
			n.add(noteDataBlended, file)
		}
	}
	return differs
}
