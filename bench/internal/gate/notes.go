package gate

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// notes gather remarks that are the same for many benchmarks or files. Each key is
// a sentence with a place for the names, and each is said once.
type notes map[string][]string

const (
	noteBackported     = "The change edited %s. The new benchmark was run on both sides, so only the code differs."
	noteNotBackported  = "The change edited %s, and the new benchmark does not work with the old code. Each side ran its own."
	noteTestsOnly      = "The change edited %s. There is no other code in its package, so each side ran its own."
	noteProgram        = "The change edited %s, which may hold part of the program. Each side ran its own."
	noteScenario       = "The change edited %s. Both sides ran under the same arrivals, models, tools and recordings."
	noteCommand        = "The change edited the command of %s. Each side ran its own."
	noteUnread         = "%s read none of the files that the change edits. If it should have, check that it runs no installed copy of them."
	noteOutside        = "Both sides of %s shared all files outside the repository. If a cache there was already warm, the calls that it spared are not seen."
	noteAblated        = "Of %s, only the run with all its agents is judged."
	noteDataBackported = "The change edited %s, which the benchmarks use. Both sides had the new version."
	noteDataOwn        = "The change edited %s, which the benchmarks use. Each side had its own, so their work may differ."
	noteShared         = "Benchmarks use %s, which git ignores, so both sides had the working tree's. " +
		"If it is generated, give a set-up command."
	noteTooLarge  = "Git does not track %s, which is too large to copy. If a benchmark needs it, move it out of the checkout, and leave a link to it."
	noteMoved     = "A package that moved was compared across the move: %s."
	noteNoRename  = "The rename of %s matches nothing that was compared."
	noteOneLayout = "The linker of %s cannot vary the layout of the code, which takes Go 1.23. " +
		"An edit that only moves a hot loop may be taken for a change."
)

func (n notes) add(sentence string, names ...string) {
	if len(names) > 0 {
		n[sentence] = doc.Distinct(append(n[sentence], names...))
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
func (g *gateRun) noteSuite(s *suite) {
	skipped := s.found.Set.Skipped
	for _, name := range slices.Sorted(maps.Keys(skipped)) {
		g.notes.add("Skipped %s: "+strings.TrimSuffix(skipped[name], ".")+".", name)
	}
	g.notes.add(noteTooLarge, s.version.LeftOut...)
	if !s.linker.Shuffles {
		g.notes.add(noteOneLayout, s.ImportPath)
	}

	used := slices.Clone(s.read)
	for _, input := range s.inputs {
		for _, name := range input.EmbedFiles {
			embedded, _ := g.buildDir.Name(filepath.Join(input.Dir, name))
			used = append(used, embedded)
		}
	}
	for _, name := range s.version.shared {
		if slices.Contains(used, name) {
			g.notes.add(noteShared, name)
		}
	}
}

// noteEdits records in the match what the change did to a benchmark that both versions have, and says so in the report.
// chosen is the suite that runs for the old side.
func (g *gateRun) noteEdits(m *verdict.Match, s suites, chosen *suite, current gotool.Result) {
	note := func(sentence, name string, effect *bool) {
		g.notes.add(sentence, name)
		*effect = true
	}
	function := samples.Function(current.ID.Name)
	switch {
	case sameBenchmark(s.old.tests(), s.current.tests(), function):
	case chosen == s.backported:
		note(noteBackported, function, &m.Redefined)
	case current.Sample.Program:
		note(noteProgram, function, &m.Edited)
	case s.current.testsOtherCode():
		note(noteNotBackported, function, &m.Edited)
	default: // the benchmark is all the code there is, so its edit is the change under test
		note(noteTestsOnly, function, &m.OwnBenchmarks)
	}
	for _, file := range g.editedData(s.old, s.current) {
		switch {
		case slices.Contains(s.current.scenarioFiles(current.Sample), file), slices.Contains(s.old.scenarioFiles(s.old.result(current.ID)), file):
			g.notes.add(noteScenario, file)
		case slices.Contains(chosen.version.changes, file):
			note(noteDataOwn, file, &m.Edited)
		default:
			note(noteDataBackported, file, &m.Redefined)
		}
	}
	m.OwnBenchmarks = m.OwnBenchmarks || m.Edited
}
