package verdict

import (
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A doubt is a difference between the two sides that could change a figure, and that the figures do
// not show, such as a model with no price. What is not known must never count in a change's favour,
// so every doubt is dealt with alike. It gets a row whose verdict is [CannotTell], so that the
// comparison does not pass, and no gain in the figures that it touches is believed. A regression still
// fails, unless the doubt could be its whole cause. A trailer or a rule settles a doubt by its name,
// as it would accept a metric, and the figures are then taken as they are.
//
// The last line of a report counts these rows as "not seen". They differ from [Inconclusive] rows,
// whose figures were seen, but are too noisy to call.
//
// [Match.doubts] lists them all. Most come from comparing a program's two [samples.Basis]: its replies
// and settings in basis_calls.go, and its gaps in basis.go.
type doubt struct {
	name           string // one word, which stands where a row's unit does
	reason, remedy string // clauses; there may be no remedy but to accept it

	// touches says which units it could change. If it is nil, that is all.
	touches func(unit string) bool
	// mayHideRegression is set if the new side could be worse than its figures say.
	mayHideRegression bool
	// mayFakeRegression is set if the old side could be, so that a regression may not be one.
	mayFakeRegression bool
}

// doubts lists all that the figures in rows cannot show. Several may have one name.
func (m Match) doubts(rows []*Row, threshold float64) []doubt {
	if m.Identical {
		return nil
	}
	var doubts []doubt
	switch {
	case !m.OfProgram():
		doubts = m.workloadDoubts()
	case m.Old.Basis != nil && m.New.Basis != nil && m.Old.Basis.Provider != m.New.Basis.Provider:
		doubts = []doubt{{
			name: "release", reason: "the two sides are built with releases of flowbench whose providers count tokens and limits differently",
			remedy: "upgrade flowbench in a change of its own, and accept this", mayHideRegression: true, mayFakeRegression: true,
		}}
	case m.Old.Basis != nil && m.New.Basis != nil:
		c := newBasisPairs(m, threshold)
		doubts = slices.Concat(c.replyDoubts(), c.gapDoubts(), c.settingDoubts())
	case m.Paired: // stored results get a remark, as they cannot be measured again
		doubts = []doubt{{
			name: "release", reason: "a side is built with a release of bench/program that does not say what its figures leave out",
			remedy: "upgrade flowbench in go.mod, in a change of its own", mayHideRegression: true,
		}}
	}
	if m.OfProgram() && m.workloadChanged() {
		doubts = append(doubts, doubt{
			name: EditedScenario, reason: "the two results are of different arrivals, models, tools or recordings",
			remedy: "use flowbench gate, which runs both sides on one scenario", mayHideRegression: true, mayFakeRegression: true,
		})
	}
	if chance, sampled := m.chanceInProgram(); chance != "" && !sampled {
		doubts = append(doubts, doubt{
			name: "chance", reason: "the figures may differ by chance, as " + chance,
			remedy: "use flowbench gate, which takes many seeds", mayHideRegression: true, mayFakeRegression: true,
		})
	}
	valueRose := slices.ContainsFunc(rows, func(row *Row) bool { return row.Unit == samples.Value && row.Verdict == Improved })
	if valueRose && m.valueMayDiffer() {
		d := doubt{
			name: EditedBenchmark, reason: "value rose, but the change also edits the benchmark that measures it",
			remedy: "edit that in a change of its own", mayHideRegression: true,
			touches: func(unit string) bool { return unit == samples.Value || unit == samples.CostPerUseful },
		}
		if m.OfCommand() {
			d.reason, d.remedy = "value rose, but a command reports its own, so the change may only count it otherwise", ""
		}
		doubts = append(doubts, d)
	}
	return doubts
}

// valueMayDiffer reports whether the sides may have worked out their value in different ways.
func (m Match) valueMayDiffer() bool {
	return m.OwnBenchmarks || m.OfCommand() || m.Old.Basis != nil && m.New.Basis != nil && m.Old.Basis.Tests != m.New.Basis.Tests
}

// OfCommand reports whether the program runs in processes of its own.
func (m Match) OfCommand() bool { return m.New.Basis != nil && m.New.Basis.Command }

// workloadDoubts are those of a benchmark that is not a program's. It has no basis, only the marks on its workload line.
func (m Match) workloadDoubts() []doubt {
	var doubts []doubt
	if m.Old.Values[samples.Unmodelled] != nil && m.New.Values[samples.Unmodelled] != nil {
		doubts = append(doubts, doubt{
			name: "comments", reason: "these are a program's results, without the comments that say how to judge them",
			remedy: "keep the lines that start with #", mayHideRegression: true,
		})
	}
	_, hasCost := m.New.Values[samples.Cost]
	if hasCost && !m.New.Certainty.IsExact() && m.Old.Certainty.IsExact() {
		doubts = append(doubts, doubt{
			name: string(samples.NoPrice), reason: "the cost was exact, and is now partial or estimated",
			remedy: "give every model a price, and every call its usage", touches: isCost, mayHideRegression: true,
		})
	}
	if m.New.TimingDependent && !m.Old.TimingDependent {
		doubts = append(doubts, doubt{name: "timing", reason: "the exact metrics now depend on timing, and so cannot be judged", mayHideRegression: true})
	}
	return doubts
}

func isCost(unit string) bool { return strings.HasPrefix(unit, "nanousd") }

// applyDoubts takes back the verdicts that the doubts undermine, and adds a row for each doubt that matters.
func (p Policy) applyDoubts(m Match, rows []*Row) []*Row {
	var added []*Row
	for _, d := range m.doubts(rows, p.Threshold) {
		undermined := slices.DeleteFunc(slices.Clone(rows), func(row *Row) bool { return !d.undermines(row) })
		if !d.mayHideRegression && len(undermined) == 0 {
			continue // the new side looks no worse, even beside an old one that may be too low
		}
		doubtRow := p.doubtRow(m, d)
		if !slices.ContainsFunc(added, func(row *Row) bool { return row.Unit == doubtRow.Unit }) {
			added = append(added, doubtRow)
		}
		if !p.isUnsettled(doubtRow) {
			continue
		}
		for _, row := range undermined {
			row.inconclusive("in doubt: see " + doubtRow.Unit)
			row.Excuse = ""
			row.Doubted = true
		}
	}
	return append(rows, added...)
}

func (d doubt) undermines(row *Row) bool {
	touched := d.touches == nil || d.touches(row.Unit)
	return touched && (d.mayHideRegression && row.Verdict == Improved || d.mayFakeRegression && row.Verdict == Regressed)
}

func (p Policy) doubtRow(m Match, d doubt) *Row {
	row := m.Row(CannotTell, "")
	row.Unit = strings.Join(strings.Fields(d.name), "_")
	row.Reason = d.reason
	row.Remedy = d.remedy
	rule, _ := p.ruleFor(row)
	row.gated = !rule.Off || rule.Unit == "" // only a rule that names a doubt settles it
	return row
}

// The two things that measure a program, and that a change may edit. They name the doubt that such an edit raises.
const (
	EditedScenario  = "scenario"
	EditedBenchmark = "benchmark"
)

// EditDoubt returns the row for a change that edits what measures a program, and cannot be shown
// to pass without that edit. What it edited is [EditedScenario] or [EditedBenchmark].
func (p Policy) EditDoubt(m Match, edited, reason string) *Row {
	return p.doubtRow(m, doubt{name: edited, reason: reason, remedy: "edit the " + edited + " in a change of its own"})
}

// CommandDoubt returns the row for a command that the gate could not run as a fair comparison needs.
func (p Policy) CommandDoubt(m Match, name, reason, remedy string) *Row {
	return p.doubtRow(m, doubt{name: name, reason: reason, remedy: remedy})
}

// RecordingDoubt returns the row for a change whose edited prompts got worse answers when they were recorded again.
func (p Policy) RecordingDoubt(m Match, finding string) *Row {
	return p.doubtRow(m, doubt{
		name:   "recordings",
		reason: "with the real answers to each side's own prompts, " + finding + ", which may be due to the edit or to chance in the model",
		remedy: "compare the two recordings, and record more workflows if it is chance",
	})
}

// chanceInProgram returns why stored results of a program may differ by chance, or "" if nothing shows
// that they can. sampled says whether the samples show that chance, so that more of them would do.
func (m Match) chanceInProgram() (why string, sampled bool) {
	if m.Paired || !m.OfProgram() {
		return "", false
	}
	varies := false
	differs := false
	for _, unit := range slices.DeleteFunc(m.metrics(), func(unit string) bool { return !m.New.Seeded(unit) }) {
		varies = varies || !steady(m.Old.Values[unit]) || !steady(m.New.Values[unit])
		before, after := m.medians(unit)
		differs = differs || math.Abs(after-before) > leastChange*math.Abs(before)
	}
	before := m.Old.Basis
	after := m.New.Basis
	switch {
	case m.Old.Unrepeatable || m.New.Unrepeatable || varies:
		return "its runs differ from each other", true
	case before == nil || after == nil || m.workloadChanged() || !differs:
		return "", false
	case before.Seed != after.Seed:
		return "the two results are of different seeds", false
	case before.Binary != 0 && before.Binary == after.Binary:
		return "one binary gave both results", false
	case relabelled(before.Calls, after.Calls):
		return "calls have another agent's label, and so other random draws", false
	}
	return "", false
}

// relabelled reports whether a reply has passed from one agent to another.
func relabelled(before, after []samples.CallGroup) bool {
	type key struct{ reply, agent string }
	gains := map[key]int64{}
	for _, g := range before {
		gains[key{g.Reply, g.Agent}] -= g.Count
	}
	for _, g := range after {
		gains[key{g.Reply, g.Agent}] += g.Count
	}
	return slices.ContainsFunc(after, func(to samples.CallGroup) bool {
		isNew := !slices.ContainsFunc(before, func(g samples.CallGroup) bool { return g.Agent == to.Agent })
		return isNew && slices.ContainsFunc(before, func(from samples.CallGroup) bool {
			return from.Reply == to.Reply && gains[key{from.Reply, from.Agent}] < 0
		})
	})
}
