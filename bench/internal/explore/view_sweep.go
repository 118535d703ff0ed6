package explore

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/fixtures"
)

// A SweepView shows time, value and cost against the limit.
type SweepView struct {
	Subject
	*Sweep

	arrivals bool
	simulate string
}

// NewSweep returns the scoreboard of a sweep of the scenario. Simulate is the command that compares
// limits under load; it is shown only for a sweep by workflow.
func NewSweep(s *fixtures.Scenario, sweep *Sweep, simulate string) *SweepView {
	return &SweepView{Subject: subjectOf(s), Sweep: sweep, arrivals: s.Arrivals != nil, simulate: simulate}
}

// Write implements the command's result.
func (s *SweepView) Write(p *doc.Doc) {
	latency := s.Limits[0].Latency // every limit has the same workflows
	subject := fmt.Sprintf("%s × %d", s.Scenario, s.Copies)
	timeHeadings := doc.Figure.Columns("copy p50", "copy p95")
	if latency != nil {
		subject = fmt.Sprintf("%s, %s,", s.Scenario, doc.Count(latency.Workflows, "workflow"))
		timeHeadings = doc.Figure.Columns("p50", "p95", "unsuccessful")
	}
	p.Title(fmt.Sprintf("%s %s, one run at each limit", subject, where(s.Runner, "")))
	var rows [][]string
	for i := range s.Limits {
		rows = append(rows, s.row(&s.Limits[i]))
	}
	table := doc.NewTable(
		doc.Figure.Columns("limit", "wall", "ideal"),
		timeHeadings,
		doc.Figure.Columns("errors", "failed", "cancelled", "value", "cost", "per useful"),
	)
	table.Rows = rows
	p.Table(table)

	var lines []string
	for _, skipped := range s.Skipped {
		lines = append(lines, fmt.Sprintf("Skipped limit %s: %s.", limitName(skipped.Limit), skipped.Reason))
	}
	if latency != nil {
		lines = append(lines, latencyMeaning)
	}
	lines = append(lines, speedLines(s.Speed)...)
	if s.Runner == SimulatorName {
		lines = append(lines, simulatedTimes)
	}
	lines = append(lines, s.caveats()...)
	lines = append(lines, s.recommendation())
	if latency == nil {
		p.Say(lines...)
		return
	}
	p.Say(append(lines, s.betterQuestion())...)
	p.Code(s.simulate)
}

func (s *SweepView) row(point *Point) []string {
	times := []string{doc.Time(point.CopyMedian), doc.Time(point.CopyP95)}
	if point.Latency != nil {
		p50, p95, _ := percentiles(point.Latency)
		times = []string{p50, p95, unsuccessfulShare(point.Latency)}
	}
	return slices.Concat(
		[]string{limitName(point.Limit), doc.Time(point.Wall), doc.Time(point.Ideal)},
		times,
		[]string{number(point.FailedAttempts), number(point.Failed), number(point.Cancelled)},
		[]string{doc.Known(s.Valued, point.Value), s.total(point.Cost), s.perOutcome(point.CostPerUseful, s.Valued)},
	)
}

func (s *SweepView) recommendation() string {
	goal := "earns the most value"
	if !s.Valued {
		goal = "completes the most tasks"
	}
	earns := func(p Point) bool { return p.Value > 0 || !s.Valued && p.Completed > 0 }
	var sentence string
	switch {
	case s.TradeOff != nil:
		earner := &s.TradeOff.Earner
		quickest := &s.TradeOff.Quickest
		sentence = fmt.Sprintf("No limit is recommended: %s %s, with a p95 of %s, while %s has a p95 of %s and %s unsuccessful.",
			limitName(earner.Limit), goal, doc.Time(earner.Latency.P95),
			limitName(quickest.Limit), doc.Time(quickest.Latency.P95), unsuccessfulShare(quickest.Latency))
	case s.Recommended == nil:
		sentence = "No limit is recommended, as no workflow succeeds at any."
	case s.arrivals:
		sentence = fmt.Sprintf("Recommended limit: %s, the smallest of these that %s, to within 1%%, with a p95 within 5%% of the best of those.",
			limitName(*s.Recommended), goal)
	case slices.ContainsFunc(s.Limits, earns):
		sentence = fmt.Sprintf("Recommended limit: %s, the smallest of these that %s within 5%% of the best such time.",
			limitName(*s.Recommended), goal)
	default:
		sentence = fmt.Sprintf("No limit earns anything. By time alone, the smallest within 5%% of the best is %s.", limitName(*s.Recommended))
	}
	if len(s.Skipped) > 0 {
		sentence += " A limit that was skipped may be better."
	}
	return sentence
}

// betterQuestion leads up to the simulate command.
func (s *SweepView) betterQuestion() string {
	if s.arrivals {
		return "With arrivals, the time of the whole run says little. To find the limit that meets a target, add --p95 and --success to:"
	}
	return "That limit is for a batch, in which all workflows start at once. For workflows that keep arriving, put your own rate in:"
}

func limitName(limit int) string {
	if limit == 0 {
		return "none"
	}
	return strconv.Itoa(limit)
}
