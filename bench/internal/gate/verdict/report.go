package verdict

import (
	"fmt"
	"slices"
	"strings"
)

// A Report is a whole comparison.
type Report struct {
	Old    string `json:"old"`
	New    string `json:"new"`
	Passed bool   `json:"passed"`
	// Undecided is set where nothing fails, but some row cannot tell or has too few samples, or none was judged.
	Undecided       bool     `json:"undecided,omitempty"`
	Threshold       float64  `json:"threshold"`
	WorkloadChanged bool     `json:"workload_changed"`
	PartlyPriced    bool     `json:"partly_priced,omitempty"`
	Estimated       bool     `json:"estimated,omitempty"`
	Rows            []*Row   `json:"rows"`
	Remarks         []string `json:"remarks,omitempty"`
	// LeftOut names what was not judged, with the reason.
	LeftOut []string `json:"left_out,omitempty"`
	// These are shell commands for a failure.
	Reproduce string `json:"reproduce,omitempty"`
	Accept    string `json:"accept,omitempty"`

	measured []Match // those with a new side
}

// Remark adds a sentence that is shown under the rows, unless it is there already.
func (r *Report) Remark(sentence string) {
	if !slices.Contains(r.Remarks, sentence) {
		r.Remarks = append(r.Remarks, sentence)
	}
}

// Add adds a benchmark's rows, and says if a cost on either side is not the whole, exact bill.
func (r *Report) Add(m Match, rows ...*Row) {
	r.Rows = append(r.Rows, rows...)
	if m.New != nil {
		r.measured = append(r.measured, m)
	}
	if m.Old == nil || m.New == nil {
		return
	}
	r.WorkloadChanged = r.WorkloadChanged || m.workloadChanged()
	if m.Old.Certainty.LowerBound || m.New.Certainty.LowerBound {
		r.PartlyPriced = true
		r.Remark("Partly priced: some of the costs are lower bounds, so a change in what has no price does not show.")
	}
	if m.Old.Certainty.Estimated || m.New.Certainty.Estimated {
		r.Estimated = true
		r.Remark("Estimated: some of the costs are estimates.")
	}
	for _, warning := range m.New.Warnings {
		r.Remark("Warning: " + m.Name + ": " + warning + ".")
	}
	if m.OfProgram() && !m.Identical {
		r.remarkOnProgram(m)
	}
}

func (r *Report) remarkOnProgram(m Match) {
	before := m.Old.Basis
	after := m.New.Basis
	switch {
	case before == nil || after == nil:
		r.Remark("Warning: " + m.Name + ": a result does not say what its figures leave out, so changed settings and replies cannot be seen.")
	case before.Prompts != after.Prompts:
		r.Remark("The prompts changed. How a real model would answer them cannot be simulated, and is not judged.")
	}
	if chance, sampled := m.chanceInProgram(); sampled {
		r.Remark(m.Name + " is judged as measured, since " + chance + ".")
	}
}

// Conclude decides which rows fail, and so whether the comparison passes.
func (r *Report) Conclude(p Policy) {
	r.Threshold = p.Threshold
	for _, row := range r.Rows {
		p.conclude(row)
	}
	failed := len(r.Failing()) > 0
	r.Undecided = !failed && (r.has((*Row).Undecided) || r.NothingJudged())
	r.Passed = !failed && !r.Undecided

	r.remarkOnUnits()
	r.remarkOnAcceptances(p)
	r.remarkOnCeilings(p)
}

func (p Policy) conclude(row *Row) {
	worse := row.Verdict == Regressed || row.Verdict == Removed
	objectionable := worse || row.Verdict == OverCeiling || row.Verdict == Inconclusive && p.Strict
	if row.Excuse != "" || !objectionable && !row.Undecided() {
		return
	}
	acceptor := p.acceptor(row)
	switch {
	case !row.gated:
		row.TooFewSamples = false
		if objectionable || row.Verdict == CannotTell {
			row.Excuse = NotGated
			row.addNote("not gated")
		}
	case acceptor != "" && row.Verdict != OverCeiling: // or the next change would fail in its place
		row.TooFewSamples = false
		row.Excuse = Accepted
		row.addNote("accepted by " + acceptor)
	default:
		row.Fails = objectionable
	}
}

func (r *Report) has(test func(*Row) bool) bool { return slices.ContainsFunc(r.Rows, test) }

// remarkOnUnits speaks once of each unit that is declared wrongly, or not at all.
func (r *Report) remarkOnUnits() {
	var undeclared []string
	for _, row := range r.Rows {
		if row.varies {
			r.Remark(fmt.Sprintf("Warning: %s is declared exact, but varies between the samples of one side. "+
				"Where it does, it is judged as measured.", row.Unit))
		}
		if row.Verdict == NotJudged && !slices.Contains(undeclared, row.Unit) {
			undeclared = append(undeclared, row.Unit)
		}
	}
	if len(undeclared) > 0 {
		r.Remark(fmt.Sprintf("Not judged: %s. To declare a unit, have TestMain print a line such as "+
			`"Unit %s better=lower" (or higher), with assume=exact if it never varies.`,
			strings.Join(undeclared, ", "), undeclared[0]))
	}
}

// remarkOnAcceptances points out those that did nothing, as they may be misspelled.
func (r *Report) remarkOnAcceptances(p Policy) {
	byFlag := Policy{Accept: p.Accept}
	if p.Accept != nil && !r.has(func(row *Row) bool { return row.Excuse == Accepted && byFlag.acceptor(row) != "" }) {
		r.Remark("--accept matched no failing row.")
	}
	for _, trailer := range p.Trailers {
		if !r.has(trailer.covers) {
			r.Remark(fmt.Sprintf("Commit %s accepts %s, which matches nothing that was compared.",
				trailer.Commit, strings.TrimSpace(trailer.Benchmark+" "+trailer.Unit)))
		}
	}
}

func (r *Report) remarkOnCeilings(p Policy) {
	for _, ceiling := range p.Ceilings {
		if !slices.ContainsFunc(r.measured, Policy{Ceilings: []Ceiling{ceiling}}.HasCeiling) {
			r.Remark("Warning: the ceiling on " + ceiling.Unit + " matches nothing that was measured.")
		}
	}
}

// NothingJudged reports whether the only metrics that both sides have are of unknown direction.
func (r *Report) NothingJudged() bool {
	return !r.Compared() && r.has(func(row *Row) bool { return row.Verdict == NotJudged && row.Old != nil && row.New != nil })
}

// Compared reports whether any metric was on both sides. If none was, that must not look like a pass.
func (r *Report) Compared() bool {
	return r.has(func(row *Row) bool { return row.compared || row.open })
}

// SpansPackages reports whether the rows are from more than one package.
func (r *Report) SpansPackages() bool {
	return r.has(func(row *Row) bool { return row.Package != r.Rows[0].Package })
}

// Failing returns the rows that fail, the worst first.
func (r *Report) Failing() []*Row {
	return slices.DeleteFunc(r.WorstFirst(), func(row *Row) bool { return !row.Fails })
}
