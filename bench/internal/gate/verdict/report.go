package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/ledger"
)

// A Report is a whole comparison. Give it each benchmark's rows with [Report.Add], and then call [Report.Conclude].
type Report struct {
	Old    string `json:"old"`
	New    string `json:"new"`
	Passed bool   `json:"passed"`
	// Undecided is set where nothing fails, but some row cannot tell or has too few samples, or none was judged.
	Undecided        bool     `json:"undecided,omitempty"`
	Threshold        float64  `json:"threshold"`
	WorkloadChanged  bool     `json:"workload_changed"`
	ledger.Certainty          // of all the costs, on both sides
	Rows             []*Row   `json:"rows"`
	Remarks          []string `json:"remarks,omitempty"`
	// LeftOut names what was not judged, with the reason.
	LeftOut []string `json:"left_out,omitempty"`
	// These are shell commands for a failure.
	Reproduce string `json:"reproduce,omitempty"`
	Accept    string `json:"accept,omitempty"`

	withNewSide []Match
	stories     []stories
}

// Remark adds a sentence that is shown under the rows, unless it is there already.
func (r *Report) Remark(sentence string) { r.Remarks = doc.Distinct(append(r.Remarks, sentence)) }

// Add adds a benchmark's rows, and says if a cost on either side is not the whole, exact bill.
func (r *Report) Add(m Match, rows ...*Row) {
	r.Rows = append(r.Rows, rows...)
	if m.New != nil {
		r.withNewSide = append(r.withNewSide, m)
	}
	if m.Old == nil || m.New == nil {
		return
	}
	r.WorkloadChanged = r.WorkloadChanged || m.workloadChanged()
	r.Certainty = r.And(m.certainty())
	if r.LowerBound {
		r.Remark("Partly priced: some of the costs are lower bounds, so a change in what has no price does not show.")
	}
	if r.Estimated {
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
	r.Undecided = !failed && (r.has((*Row).undecided) || r.nothingJudged())
	r.Passed = !failed && !r.Undecided

	r.remarkOnUnits()
	r.remarkOnAcceptances(p)
	r.remarkOnCeilings(p)
}

// conclude decides whether one row fails, or has an excuse.
func (p Policy) conclude(row *Row) {
	worse := row.Verdict == Regressed || row.Verdict == Removed
	objectionable := worse || row.Verdict == OverCeiling || row.Verdict == Inconclusive && p.Strict
	if row.Excuse != "" || !objectionable && !row.undecided() {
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
		if row.Verdict == NotJudged {
			undeclared = doc.Distinct(append(undeclared, row.Unit))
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
	if p.Accept != nil && !r.has(func(row *Row) bool { return row.Excuse == Accepted && p.acceptor(row) == "--accept" }) {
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
		if !slices.ContainsFunc(r.withNewSide, Policy{Ceilings: []Ceiling{ceiling}}.HasCeiling) {
			r.Remark("Warning: the ceiling on " + ceiling.Unit + " matches nothing that was measured.")
		}
	}
}

// nothingJudged reports whether the only metrics that both sides have are of unknown direction.
func (r *Report) nothingJudged() bool {
	return !r.Compared() && r.has(func(row *Row) bool { return row.Verdict == NotJudged && row.Old != nil && row.New != nil })
}

// Compared reports whether any metric was on both sides. If none was, that must not look like a pass.
func (r *Report) Compared() bool {
	return r.has(func(row *Row) bool { return row.compared || row.open })
}

// Failing returns the rows that fail, the worst first.
func (r *Report) Failing() []*Row {
	return slices.DeleteFunc(r.worstFirst(), func(row *Row) bool { return !row.Fails })
}

// worstFirst returns the rows in the order in which they need a reader's attention.
func (r *Report) worstFirst() []*Row {
	return slices.SortedStableFunc(slices.Values(r.Rows), func(a, b *Row) int {
		return cmp.Or(cmp.Compare(r.rank(a), r.rank(b)), cmp.Compare(size(b), size(a)))
	})
}

// rank is lowest for the most urgent kind of row.
func (r *Report) rank(row *Row) int {
	kinds := []bool{
		row.Fails && row.Verdict == Regressed,
		row.Fails,
		row.undecided() && !row.TooFewSamples,
		row.TooFewSamples,
		row.Verdict == Redefined,
		row.Excuse != "",
		row.Verdict == NotJudged && size(row) > r.Threshold,
		row.Verdict == Inconclusive && !row.open, // more samples would not help, and its note says why
		row.Verdict == Added,
		row.Verdict == Improved,
		row.Slight,
		row.Verdict == Inconclusive,
		true,
	}
	return slices.Index(kinds, true)
}

// size orders the rows of one rank.
func size(row *Row) float64 {
	switch row.Verdict {
	case Improved, NotJudged:
		return math.Abs(row.Worsening())
	case Unchanged:
		if !row.Slight {
			return 0 // they keep their order
		}
	}
	return row.Worsening()
}

// WhyUndecided says what keeps an undecided report from a verdict. The remedy is for too few samples.
func (r *Report) WhyUndecided(remedy string) error {
	var doubts []string
	tooFew := 0
	for _, row := range r.Rows {
		if row.TooFewSamples {
			tooFew++
		} else if row.undecided() {
			doubts = doc.Distinct(append(doubts, row.Unit))
		}
	}
	switch {
	case len(doubts) > 0:
		return fmt.Errorf("the two sides differ in what the figures cannot show (%s); settle that, or accept it", doc.List(doubts, ", "))
	case tooFew > 0:
		return fmt.Errorf("there are too few samples to decide %s; %s", doc.Count(tooFew, "row"), remedy)
	}
	return errors.New("nothing was judged, as no unit says which way is better; declare one")
}

// WorstBenchmarks returns the --bench pattern and the packages that choose the few benchmarks
// that most keep the report from passing. The pattern is "" if there are none.
func (r *Report) WorstBenchmarks() (bench string, packages []string) {
	const most = 3
	var patterns []string
	for _, row := range r.worstFirst() {
		if (row.Fails || row.undecided() && r.Undecided) && len(patterns) < most {
			patterns = doc.Distinct(append(patterns, row.Selector.Bench))
			packages = doc.Distinct(append(packages, row.Selector.Package))
		}
	}
	return strings.Join(patterns, "|"), packages
}

// acceptable returns the rows that keep a report from passing, and that a user may accept.
func (r *Report) acceptable() []*Row {
	return slices.DeleteFunc(r.worstFirst(), func(row *Row) bool {
		return row.Verdict == OverCeiling || !row.Fails && (row.TooFewSamples || !row.undecided())
	})
}

// AcceptTrailers returns the values of the commit trailers that would accept the change, one for each row.
// Where the rows are many, it names whole Benchmark functions.
func (r *Report) AcceptTrailers() (names []string) {
	const most = 6
	rows := r.acceptable()
	wholeFunctions := len(rows) > most && len(r.Failing()) > most // with fewer, it would accept regressions that nobody has seen
	for _, row := range rows {
		name := strings.TrimSpace(row.Benchmark + " " + row.Unit)
		if wholeFunctions {
			name, _, _ = strings.Cut(row.Benchmark, "/")
		}
		names = doc.Distinct(append(names, r.withPackage(row, name)))
	}
	return names
}

// AcceptPattern returns the value of --accept that would accept the change, or "".
func (r *Report) AcceptPattern() string {
	var names []string
	for _, row := range r.acceptable() {
		names = doc.Distinct(append(names, regexp.QuoteMeta(row.Benchmark+" "+row.Unit)))
	}
	if len(names) == 0 {
		return ""
	}
	return "^(" + strings.Join(names, "|") + ")$"
}

// withPackage puts the row's package before a name if there are several, as two may have benchmarks of one name.
func (r *Report) withPackage(row *Row, name string) string {
	if r.has(func(other *Row) bool { return other.Package != row.Package }) {
		return row.Package + "." + name
	}
	return name
}
