package verdict

import (
	"cmp"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A CallerChange says how one agent's calls to one model differ between the two sides.
type CallerChange struct {
	Agent   string         `json:"agent,omitempty"`
	Model   string         `json:"model"`
	Figures []FigureChange `json:"figures"`
}

// A FigureChange is one figure of a caller, as a mean over the runs.
type FigureChange struct {
	Name CallerFigure `json:"name"`
	Old  float64      `json:"old"`
	New  float64      `json:"new"`
}

// A CallerFigure names something that can change about a caller.
type CallerFigure string

// The figures of a caller. The tokens and the times are those of one call.
const (
	CallerCalls     CallerFigure = "calls"
	CallerRefused   CallerFigure = "refused"
	CallerFailed    CallerFigure = "failed"
	CallerAbandoned CallerFigure = "abandoned"
	CallerUnclosed  CallerFigure = "unclosed"
	CallerInput     CallerFigure = "input_tokens"
	CallerOutput    CallerFigure = "output_tokens"
	CallerCached    CallerFigure = "cached_share"
	CallerCost      CallerFigure = "cost_nanousd"
	CallerStart     CallerFigure = "start_ns" // from the workflow's arrival
	CallerTook      CallerFigure = "took_ns"
)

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

type callerSides struct {
	agent, model  string
	before, after callerSums
}

// changedCallers returns those that differ by more than the threshold: first the ones whose
// cost grew most, and then the others in the order in which a workflow comes to them.
func (m Match) changedCallers(threshold float64) []CallerChange {
	const most = 5
	callers := m.callers()
	growth := func(c *callerSides) float64 {
		if !differ(c.before.cost, c.after.cost, threshold) {
			return 0
		}
		return math.Abs(c.after.cost - c.before.cost)
	}
	slices.SortStableFunc(callers, func(a, b *callerSides) int { return cmp.Compare(growth(b), growth(a)) })

	latency, _ := m.Old.Median(samples.WorkflowP50)
	var changes []CallerChange
	for _, c := range callers {
		if figures := c.changedFigures(threshold, latency); len(figures) > 0 && len(changes) < most {
			changes = append(changes, CallerChange{Agent: c.agent, Model: c.model, Figures: figures})
		}
	}
	return changes
}

// callers returns those of either side, in order of first appearance.
func (m Match) callers() []*callerSides {
	var callers []*callerSides
	find := func(c samples.Caller) *callerSides {
		at := slices.IndexFunc(callers, func(known *callerSides) bool { return known.agent == c.Agent && known.model == c.Model })
		if at < 0 {
			at = len(callers)
			callers = append(callers, &callerSides{agent: c.Agent, model: c.Model})
		}
		return callers[at]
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
func (c *callerSides) changedFigures(threshold, latency float64) []FigureChange {
	var figures []FigureChange
	// add takes a figure that moved by more than the threshold's share of scale.
	add := func(name CallerFigure, before, after, scale float64) {
		if differ(scale, scale+after-before, threshold) {
			figures = append(figures, FigureChange{name, before, after})
		}
	}
	b := c.before
	a := c.after
	add(CallerCalls, b.calls, a.calls, b.calls)
	add(CallerRefused, b.refused, a.refused, b.calls+b.refused)
	add(CallerFailed, b.failed, a.failed, b.calls+b.failed)
	// A stray one in some seed is no change.
	add(CallerAbandoned, math.Round(b.abandoned), math.Round(a.abandoned), b.abandoned)
	add(CallerUnclosed, math.Round(b.unclosed), math.Round(a.unclosed), b.unclosed)
	if b.calls > 0 && a.calls > 0 {
		add(CallerInput, b.input/b.calls, a.input/a.calls, b.input/b.calls)
		add(CallerOutput, b.output/b.calls, a.output/a.calls, b.output/b.calls)
		add(CallerCached, b.cached/max(1, b.input), a.cached/max(1, a.input), 1)
		add(CallerStart, b.start/b.calls, a.start/a.calls, latency)
		add(CallerTook, b.took/b.calls, a.took/a.calls, latency)
	}
	add(CallerCost, b.cost, a.cost, b.cost)
	return figures
}

// differ allows for rounding, as the threshold may be 0.
func differ(before, after, threshold float64) bool {
	return math.Abs(after-before) > (threshold+1e-9)*before
}
