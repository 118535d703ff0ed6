package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A callerChange says how one agent's calls to one model differ between the two sides.
// It explains a program's regression, as a [Cause] does that of other code.
type callerChange struct {
	Agent   string         `json:"agent,omitempty"`
	Model   string         `json:"model"`
	Figures []figureChange `json:"figures"`

	before, after callerSums
}

// A figureChange is one figure of a caller, as a mean over the runs. The tokens and the times are those of one call.
type figureChange struct {
	Name string  `json:"name"`
	Old  float64 `json:"old"`
	New  float64 `json:"new"`

	words string // the change, for people
}

// callerSums add up one caller on one side. The times are summed over its calls.
type callerSums struct{ calls, refused, failed, abandoned, unclosed, input, cached, output, cost, start, took float64 }

// add takes in one of that many runs.
func (s *callerSums) add(c samples.Caller, runs float64) {
	calls := float64(c.Answered) / runs
	s.calls += calls
	s.refused += float64(c.Refused) / runs
	s.failed += float64(c.Failed) / runs
	s.abandoned += float64(c.Abandoned) / runs
	s.unclosed += float64(c.Unclosed) / runs
	s.input += float64(c.Input) / runs
	s.cached += float64(c.Cached) / runs
	s.output += float64(c.Output) / runs
	s.cost += float64(c.Cost) / runs
	s.start += float64(c.Start) * calls
	s.took += float64(c.Took) * calls
}

// changedCallers returns those that differ by more than the threshold: first the ones whose
// cost moved most, up or down, and then the others in the order in which a workflow comes to them.
func (m Match) changedCallers(threshold float64) []*callerChange {
	const most = 5
	callers := m.callers()
	growth := func(c *callerChange) float64 {
		if !differ(c.before.cost, c.after.cost, threshold) {
			return 0
		}
		return math.Abs(c.after.cost - c.before.cost)
	}
	slices.SortStableFunc(callers, func(a, b *callerChange) int { return cmp.Compare(growth(b), growth(a)) })

	latency, _ := m.Old.Median(samples.WorkflowP50)
	var changes []*callerChange
	for _, c := range callers {
		c.Figures = c.changedFigures(threshold, latency)
		if len(c.Figures) > 0 && len(changes) < most {
			changes = append(changes, c)
		}
	}
	return changes
}

// callers returns those of either side, in order of first appearance.
func (m Match) callers() []*callerChange {
	var callers []*callerChange
	find := func(c samples.Caller) *callerChange {
		return findOrAdd(&callers, callerChange{Agent: c.Agent, Model: c.Model}, func(known *callerChange) bool { return known.Agent == c.Agent && known.Model == c.Model })
	}
	pairs := m.pairsOrWhole()
	for _, pair := range pairs {
		for _, c := range pair.Old.Callers {
			find(c).before.add(c, float64(len(pairs)))
		}
		for _, c := range pair.New.Callers {
			find(c).after.add(c, float64(len(pairs)))
		}
	}
	return callers
}

// changedFigures measures a change in a time against a workflow's latency, since only there can it matter.
func (c *callerChange) changedFigures(threshold, latency float64) []figureChange {
	var figures []figureChange
	// add takes a figure that moved by more than the threshold's share of scale.
	add := func(name, format string, write func(float64) string, before, after, scale float64) {
		if differ(scale, scale+after-before, threshold) {
			words := fmt.Sprintf(format, write(before)+" -> "+write(after))
			figures = append(figures, figureChange{name, before, after, words})
		}
	}
	b := c.before
	a := c.after
	add("calls", "%s calls", meanCount, b.calls, a.calls, b.calls)
	add("refused", "%s refused", meanCount, b.refused, a.refused, b.calls+b.refused)
	add("failed", "%s failed", meanCount, b.failed, a.failed, b.calls+b.failed)
	// These are rounded, as a stray one in some seed is no change.
	add("abandoned", "%s abandoned", meanCount, math.Round(b.abandoned), math.Round(a.abandoned), b.abandoned)
	add("unclosed", "%s unclosed", meanCount, math.Round(b.unclosed), math.Round(a.unclosed), b.unclosed)
	if b.calls > 0 && a.calls > 0 {
		percent := func(share float64) string { return doc.Percent(share, 0) }
		add("input_tokens", "%s input tokens a call", meanCount, b.input/b.calls, a.input/a.calls, b.input/b.calls)
		add("output_tokens", "%s output tokens a call", meanCount, b.output/b.calls, a.output/a.calls, b.output/b.calls)
		add("cached_share", "%s of the input cached", percent, b.cached/max(1, b.input), a.cached/max(1, a.input), 1)
		add("start_ns", "starts %s into the workflow", doc.Time, b.start/b.calls, a.start/a.calls, latency)
		add("took_ns", "takes %s", doc.Time, b.took/b.calls, a.took/a.calls, latency)
	}
	add("cost_nanousd", "%s", meanCost, b.cost, a.cost, b.cost)
	return figures
}

func (c *callerChange) String() string {
	who := c.Model
	if c.Agent != "" {
		who = c.Agent + " on " + c.Model
	}
	var changes []string
	for _, figure := range c.Figures {
		changes = append(changes, figure.words)
	}
	return who + ": " + strings.Join(changes, ", ")
}

// differ allows for rounding, as the threshold may be 0.
func differ(before, after, threshold float64) bool {
	return math.Abs(after-before) > (threshold+1e-9)*before
}

// writePrograms says, once for each program whose calls made it fail, what that costs and whose they are.
func (v View) writePrograms(d *doc.Doc) {
	written := map[string]bool{}
	for _, row := range v.Failing() {
		name := v.name(row)
		if !row.isExplained() || written[name] || !v.All && len(written) == mostRows {
			continue
		}
		written[name] = true
		var lines []string
		for _, caller := range row.Callers {
			lines = append(lines, caller.String())
		}
		sentence := name + ": " + v.describeHeadlines(row) + "."
		if lines != nil {
			sentence += " These calls changed:"
		}
		d.Say(sentence)
		d.Code(lines...)
		v.writeReasons(d, row)
	}
}

// isExplained reports whether the row is a program's, whose calls say why it has regressed.
func (row *Row) isExplained() bool { return len(row.Callers)+len(row.Reasons) > 0 }

// describeHeadlines gives the cost and the p95 of the row's program, after the row itself if neither has regressed.
func (v View) describeHeadlines(worst *Row) string {
	var clauses []string
	regressed := false
	for _, row := range v.Rows {
		if v.name(row) == v.name(worst) && isHeadline(row) && row.Old != nil && row.New != nil {
			clauses = append(clauses, describeMove(row))
			regressed = regressed || row.Fails
		}
	}
	if !regressed {
		clauses = slices.Insert(clauses, 0, describeMove(worst))
	}
	return strings.Join(clauses, ", and ")
}

func describeMove(row *Row) string {
	before := figure(row.Old, row.Unit)
	after := figure(row.New, row.Unit)
	subject := row.Unit
	switch row.Unit {
	case samples.WorkflowP95:
		subject = "the p95"
	case samples.Cost:
		subject = "the cost of a run"
		before = meanCost(*row.Old)
		after = meanCost(*row.New)
	}
	if before == after {
		return subject + " stays at " + before
	}
	return subject + " goes from " + before + " to " + after
}

// meanCount keeps a decimal only where it matters.
func meanCount(mean float64) string {
	if mean < 30 {
		return doc.Decimal(math.Round(10*mean)/10, -1)
	}
	return doc.Decimal(mean, 0)
}

// meanCost drops the digits that only averaging made.
func meanCost(nanodollars float64) string {
	return samples.Format(doc.Significant(nanodollars, 4), samples.Cost)
}
