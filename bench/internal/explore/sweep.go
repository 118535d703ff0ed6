package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

// A Sweep is one run at each of several limits.
type Sweep struct {
	header
	Runner string       `json:"runner"`
	Copies int          `json:"copies"`
	Limits []sweepPoint `json:"limits"` // smallest first
	// Skipped has the limits that were asked for, but have no run.
	Skipped []skippedLimit `json:"skipped,omitempty"`
	// Recommended can be nil only for arrivals: if the best limit has a rival, or no workflow succeeded.
	Recommended *int `json:"recommended_limit"`

	Warnings []string `json:"-"`

	// simulate is the command that compares limits under load. It is shown only for a sweep by workflow.
	simulate string
	choice   recommendation
	arrivals bool
}

// A sweepPoint is the run at one limit. A copy's time is from the start of the run
// to the end of its last task, so it includes its time in the queue.
// If the point has a Latency, the copies' percentiles are those of its workflows instead.
type sweepPoint struct {
	Limit int           `json:"limit"`
	Wall  time.Duration `json:"wall_ns"`
	outcome.Figures
	CopyMedian     time.Duration `json:"copy_p50_ns"`
	CopyP95        time.Duration `json:"copy_p95_ns"`
	FailedAttempts int64         `json:"failed_attempts"`
}

// A skippedLimit says why a limit has no run.
type skippedLimit struct {
	Limit  int    `json:"limit"`
	Reason string `json:"reason"`
}

// Sweep runs the scenario at each limit, 0 meaning none. A limit that the runner cannot
// take is skipped. Any other error ends the sweep, which is returned with it if a run has finished.
func (e Experiment) Sweep(ctx context.Context, limits []int, progress Progress) (*Sweep, error) {
	s := &Sweep{header: e.header(), Runner: e.Engine.Name(), Copies: max(1, e.Scenario.Copies), arrivals: e.Scenario.Arrivals != nil}
	s.Speed = e.Speed
	var err error
	s.simulate, err = e.advice()
	if err != nil {
		return nil, err
	}
	var rows []*gridRow
	copyEnds := map[*gridRow][]time.Duration{}
	for _, limit := range smallestFirst(limits) {
		row := &gridRow{Varied: []fixtures.Setting{{Path: "limit", Value: strconv.Itoa(limit)}}, Scenario: withLimit(e.Scenario, limit)}
		if !s.ByWorkflow {
			copyEnds[row] = timeCopies(row)
		}
		rows = append(rows, row)
	}
	err = runRows(ctx, e.Engine, rows, 1, e.Speed, progress)
	for _, row := range rows {
		s.add(row, copyEnds[row])
	}
	if len(s.Limits) == 0 && err == nil {
		err = rows[0].explain(rows[0].skipped)
	}
	if len(s.Limits) == 0 {
		return nil, err
	}
	// Unlike a forecast, a sweep asks only about this run. So a limit may be best that could not
	// keep up for ever, or at which a batch earns something though none of its workflows succeeds.
	s.choice = recommend(stats.Filter(rows, (*gridRow).hasEnded), Targets{})
	if !s.arrivals || s.choice.rival == nil && hasSuccess(s.choice.best) {
		s.Recommended = &s.choice.best.Scenario.Limit
	}
	// A batch's limit says nothing about a load, and 0 is no limit.
	if limit := s.choice.best.Scenario.Limit; s.arrivals && s.Recommended != nil && limit > 0 {
		s.simulate = e.simulateCommand(max(1, limit/2), max(1, limit*3/4), limit, limit*3/2, limit*2)
	}
	return s, err
}

func smallestFirst(limits []int) []int {
	size := func(limit int) int { return cmp.Or(limit, math.MaxInt) }
	sorted := slices.SortedFunc(slices.Values(limits), func(a, b int) int { return cmp.Compare(size(a), size(b)) })
	return slices.Compact(sorted)
}

// timeCopies returns the list in which the row's run will note when each copy ends, however it ends.
func timeCopies(row *gridRow) []time.Duration {
	ends := make([]time.Duration, max(1, row.Scenario.Copies))
	row.visit = func(e *ledger.Entry) {
		if n := int(e.ID) / len(row.Scenario.Tasks); n < len(ends) { // the summary comes after the last
			ends[n] = max(ends[n], e.Settled)
		}
	}
	return ends
}

func (s *Sweep) add(row *gridRow, copyEnds []time.Duration) {
	limit := row.Scenario.Limit
	switch {
	case row.skipped != nil:
		s.Skipped = append(s.Skipped, skippedLimit{limit, row.skipped.Reason})
		return
	case !row.hasEnded():
		s.Skipped = append(s.Skipped, skippedLimit{limit, "the sweep was cut short"})
		return
	}
	for _, warning := range row.warnings {
		s.Warnings = append(s.Warnings, fmt.Sprintf("at limit %d, %s", limit, warning))
	}
	run := row.Runs[0]
	point := sweepPoint{Limit: limit, Wall: run.Wall, Figures: run, FailedAttempts: run.Events.Error}
	if !s.ByWorkflow {
		point.Latency = nil
		point.CopyMedian = s.OwnTime(stats.Quantile(copyEnds, 0.5))
		point.CopyP95 = s.OwnTime(stats.Quantile(copyEnds, 0.95))
	} else if run.Latency.Times != nil {
		point.CopyMedian = run.Latency.P50
		point.CopyP95 = run.Latency.P95
	}
	s.Limits = append(s.Limits, point)
}

// Write adds the result to a document.
func (s *Sweep) Write(d *doc.Doc) {
	subject := fmt.Sprintf("%s × %d", s.Scenario, s.Copies)
	if s.ByWorkflow { // every limit has the same workflows
		subject = fmt.Sprintf("%s, %s,", s.Scenario, doc.Count(s.Limits[0].Latency.Workflows, "workflow"))
	}
	d.Title(fmt.Sprintf("%s %s, one run at each limit", subject, where(s.Runner, "")))
	d.Table(s.tables()...)

	var lines []string
	for _, skipped := range s.Skipped {
		lines = append(lines, fmt.Sprintf("Skipped limit %s: %s.", limitName(skipped.Limit), skipped.Reason))
	}
	if s.ByWorkflow {
		lines = append(lines, latencyMeaning)
	}
	lines = append(lines, s.speedLines()...)
	if s.Runner == SimulatorName {
		lines = append(lines, simulatedTimes)
	}
	lines = append(lines, s.caveats()...)
	lines = append(lines, s.conclusion())
	switch {
	case s.arrivals:
		d.Say(append(lines, "With arrivals, the time of the whole run says little. To find the limit that meets a target, add --p95 and --success to:")...)
		d.Code(s.simulate)
	case s.ByWorkflow:
		d.Say(append(lines, "That limit is for a batch, in which all workflows start at once. For workflows that keep arriving, put your own rate in:")...)
		d.Code(s.simulate)
	default:
		d.Say(lines...)
	}
}

// tables returns one, or two where the workflows' latencies need the room.
func (s *Sweep) tables() []doc.Table {
	work := doc.Figure.Columns("errors", "failed", "cancelled", "value", "cost", "per useful")
	copies := doc.NewTable(doc.Figure.Columns("limit", "wall", "ideal", "copy p50", "copy p95"), work)
	latencies := doc.NewTable(doc.Figure.Columns("limit", "wall", "ideal", "p50", "p95", "unsuccessful"))
	bills := doc.NewTable(doc.Figure.Columns("limit"), work)
	for _, p := range s.Limits {
		limit := limitName(p.Limit)
		cells := []string{
			number(p.FailedAttempts), number(p.Failed), number(p.Cancelled),
			doc.Known(s.Valued, p.Value), s.total(p.Cost), s.perOutcome(p.CostPerUseful, s.Valued),
		}
		if !s.ByWorkflow {
			copies.Add(append([]string{limit, doc.Time(p.Wall), doc.Time(p.Ideal), doc.Time(p.CopyMedian), doc.Time(p.CopyP95)}, cells...)...)
			continue
		}
		p50, p95, _ := p.Latency.Percentiles()
		latencies.Add(limit, doc.Time(p.Wall), doc.Time(p.Ideal), p50, p95, unsuccessfulShare(p.Latency))
		bills.Add(append([]string{limit}, cells...)...)
	}
	return []doc.Table{copies, latencies, bills}
}

func (s *Sweep) conclusion() string {
	goal := "earns the most value"
	if !s.Valued {
		goal = "completes the most tasks"
	}
	if s.choice.earnsLess {
		goal = "loses the fewest workflows"
	}
	name := func(r *gridRow) string { return limitName(r.Scenario.Limit) }
	best := s.choice.best
	var sentence string
	switch {
	case s.Recommended == nil && s.choice.rival != nil:
		sentence = "No limit is recommended: " + s.choice.describeRival(goal, name) + "."
	case s.Recommended == nil:
		sentence = "No limit is recommended, as no workflow succeeds at any."
	case s.arrivals:
		sentence = fmt.Sprintf("Recommended limit: %s, the smallest of these that %s, to within 1%%, with a p95 within 5%% of the best of those.",
			name(best), goal)
	case best.Value.Mean > 0 || !s.Valued && best.CompletedTasks.Mean > 0:
		sentence = fmt.Sprintf("Recommended limit: %s, the smallest of these that %s within 5%% of the best such time.", name(best), goal)
	default:
		sentence = fmt.Sprintf("No limit earns anything. By time alone, the smallest within 5%% of the best is %s.", name(best))
	}
	if s.Recommended != nil && !best.keepsUp() {
		sentence += " It cannot keep up if the load goes on: " + whyBehind(best) + "."
	}
	if len(s.Skipped) > 0 {
		sentence += " A limit that was skipped may be better."
	}
	return sentence
}

func limitName(limit int) string {
	if limit == 0 {
		return "none"
	}
	return strconv.Itoa(limit)
}

// Limits returns those that a sweep is to take: the given ones, or else the defaults.
func (e Experiment) Limits(given []int) ([]int, error) {
	engine, _ := e.Engine.(realRunner)
	if _, serial := engine.Runner.(runners.Serial); serial {
		return nil, errors.New("the sequential runner always has a limit of 1; sweep another")
	}
	if len(given) > 0 {
		return given, nil
	}
	return defaultLimits(e.Scenario)
}

// defaultLimits doubles up to the most tasks that can be in flight.
func defaultLimits(s *fixtures.Scenario) ([]int, error) {
	// A plan's width supposes that all arrivals overlap, so for those it counts instead. It cannot
	// under pace, where a call holds its slot before it starts.
	counts := s.Arrivals != nil && !s.Pace
	var starts, ends []time.Duration
	plan, err := withLimit(s, 0).Plan(func(e *ledger.Entry) {
		if counts && !e.Unstarted {
			starts = append(starts, e.Start)
			ends = append(ends, max(e.End, e.Start+1)) // one that takes no time still needs a slot
		}
	})
	if err != nil {
		return nil, err
	}
	most := plan.Width
	if counts {
		most = mostInFlight(starts, ends)
	}
	var limits []int
	for limit := 1; limit < most; limit *= 2 {
		limits = append(limits, limit)
	}
	return append(limits, most), nil
}

func withLimit(s *fixtures.Scenario, limit int) *fixtures.Scenario {
	limited := *s
	limited.Limit = limit
	return &limited
}

// mostInFlight returns the most attempts that overlap. It is at least 1, since a limit of 0 is none.
func mostInFlight(starts, ends []time.Duration) int {
	slices.Sort(starts)
	slices.Sort(ends)
	most := 1
	ended := 0
	for i, start := range starts {
		for ends[ended] <= start {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

// exampleRate is the arrivals a second that advice gives a scenario with none.
const exampleRate = 2

// advice returns the command that compares a few limits under load, or "" if the scenario is not by workflow.
// With arrivals, they are the highest limits that it can use. With none, workflows are taken to arrive at
// exampleRate: the first limit is then just enough to keep up, and the others double.
func (e Experiment) advice() (string, error) {
	s := e.Scenario
	if !s.ByWorkflow() {
		return "", nil
	}
	if s.Arrivals != nil {
		const most = 4
		limits, err := defaultLimits(s)
		return e.simulateCommand(limits[max(0, len(limits)-most):]...), err
	}
	var busy float64 // in seconds
	plan, err := withLimit(s, 0).Plan(func(e *ledger.Entry) { busy += (e.End - e.Start).Seconds() })
	if err != nil {
		return "", err
	}
	meanInFlight := exampleRate * cmp.Or(e.Speed, 1) * busy / float64(plan.Ideal.Latency.Workflows)
	limit := 1
	for float64(limit) <= meanInFlight && limit < fixtures.MaxTasks {
		limit *= 2
	}
	return e.simulateCommand(limit, 2*limit, 4*limit), nil
}

// simulateCommand returns the command that compares those limits under load.
func (e Experiment) simulateCommand(limits ...int) string {
	command := "flowbench simulate " + e.File
	if e.Scenario.Arrivals == nil {
		command += fmt.Sprintf(" --set arrivals.rate=%d/s --set arrivals.count=1000", exampleRate)
	}
	var values []string
	for _, limit := range slices.Compact(limits) {
		values = append(values, strconv.Itoa(limit))
	}
	return command + " --vary limit=" + strings.Join(values, ",")
}
