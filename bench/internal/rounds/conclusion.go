package rounds

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// conclusions says what the figures mean: how much the choice of runner
// mattered, and whether money was spent for nothing. Either may be absent.
func (s *Summary) conclusions() []string {
	var lines []string
	for _, g := range s.Groups {
		timed := byWall(g.Results)
		if len(timed) < 2 {
			continue
		}
		ranked, others := bySameWork(timed)
		if len(ranked) > 1 {
			lines = append(lines, fmt.Sprintf("In %s, %s. %s", g.Title, spread(ranked), winner(ranked)))
		}
		if len(others) > 0 {
			lines = append(lines, fmt.Sprintf("In %s, %s did other work than %s, so their times cannot be compared.",
				g.Title, doc.List(others, ", "), ranked[0].Runner))
		}
		break
	}
	if sentence := s.costForNothing(); sentence != "" {
		lines = append(lines, sentence)
	}
	return lines
}

func (r Result) wall() float64 { return r.Medians[samples.Wall] }

// byWall returns the runners that have a wall time, the lowest median first.
func byWall(results []Result) []Result {
	timed := stats.Filter(results, func(r Result) bool { return r.Runner != "" && r.wall() > 0 })
	slices.SortStableFunc(timed, func(a, b Result) int { return cmp.Compare(a.wall(), b.wall()) })
	return timed
}

func isSequential(r Result) bool { return r.Runner == "sequential" }

// bySameWork returns the runners that did the same work as the first concurrent one, and the names
// of the others. Under a deadline or a budget, a slow runner ends with less done.
func bySameWork(ranked []Result) (same []Result, others []string) {
	reference := ranked[max(0, slices.IndexFunc(ranked, func(r Result) bool { return !isSequential(r) }))]
	for _, r := range ranked {
		if r.didTheWorkOf(reference) {
			same = append(same, r)
		} else {
			others = append(others, r.Runner)
		}
	}
	return same, others
}

func (r Result) didTheWorkOf(other Result) bool {
	tolerance := 0.0
	if r.Raw.TimingDependent { // no two runs of it are quite the same
		tolerance = verdict.DefaultThreshold
	}
	return !slices.ContainsFunc([]string{samples.Value, samples.Tokens, samples.Cost, samples.Events}, func(unit string) bool {
		return r.has(unit) && other.has(unit) && math.Abs(r.Medians[unit]-other.Medians[unit]) > tolerance*other.Medians[unit]
	})
}

// spread gives the range of the medians. It names no runner as the best, and
// sets sequential apart, which would hide the differences between the others.
func spread(ranked []Result) string {
	at := slices.IndexFunc(ranked, isSequential)
	if at < 0 {
		return timesOf(ranked, "runners")
	}
	concurrent := slices.DeleteFunc(slices.Clone(ranked), isSequential)
	ratio := ranked[at].wall() / concurrent[0].wall()
	text := fmt.Sprintf("%s, and sequential takes %.2f times as long", timesOf(concurrent, "concurrent runners"), ratio)
	if len(concurrent) > 1 {
		text += " as the best of them"
	}
	return text
}

func timesOf(ranked []Result, noun string) string {
	least := doc.Time(ranked[0].wall())
	most := doc.Time(ranked[len(ranked)-1].wall())
	switch {
	case len(ranked) == 1:
		return fmt.Sprintf("%s takes %s", ranked[0].Runner, least)
	case least == most:
		return fmt.Sprintf("the %d %s take %s", len(ranked), noun, least)
	}
	return fmt.Sprintf("the %d %s take %s to %s", len(ranked), noun, least, most)
}

// winner names the runner with the lowest median only if it is faster than
// every other by more than the noise.
func winner(ranked []Result) string {
	// The samples chose which runner is tested against the rest, so the error
	// rate is divided among all the pairs that they might have chosen.
	pairs := len(ranked) * (len(ranked) - 1) / 2
	alpha := verdict.Alpha / float64(pairs)

	best := ranked[0]
	for _, other := range ranked[1:] {
		lead := stats.Unpaired(best.Samples, other.Samples, alpha)
		switch {
		case math.IsInf(lead.Low, -1), len(best.Samples) < roundsForInterval: // the table shows no noise yet
			return "It takes more rounds to tell which is the fastest."
		case lead.Low <= 0:
			return "No runner is the fastest by more than the noise."
		}
	}
	second := ranked[1]
	lead := second.wall() - best.wall()
	return fmt.Sprintf("The fastest is %s, which takes %s (%s) less than %s.",
		best.Runner, doc.Time(lead), doc.Percent(lead/second.wall(), 2), second.Runner)
}

// costForNothing looks for neighbouring variants of one benchmark that earn the same, and cost differently.
func (s *Summary) costForNothing() string {
	for i := 1; i < len(s.Groups); i++ {
		cheap, dear := s.Groups[i-1], s.Groups[i]
		if dear.median(samples.Cost) < cheap.median(samples.Cost) {
			cheap, dear = dear, cheap
		}
		if !areVariants(cheap, dear) || !cheap.hasExactBill() || !dear.hasExactBill() {
			continue
		}
		rise := dear.median(samples.Cost)/cheap.median(samples.Cost) - 1
		if rise >= 0.01 && cheap.median(samples.Value) == dear.median(samples.Value) {
			return fmt.Sprintf("%s costs %s more than %s, and earns the same value.", dear.Title, doc.Percent(rise, 0), cheap.Title)
		}
	}
	return ""
}

// areVariants reports whether two groups are sub-benchmarks of one Benchmark function.
func areVariants(a, b Group) bool {
	return a.Package == b.Package && samples.Function(a.Title) == samples.Function(b.Title)
}

// median returns the first runner's median.
func (g Group) median(unit string) float64 { return g.Results[0].Medians[unit] }

// hasExactBill reports whether all the runners agree on a value and a cost, and
// the cost is whole, exact and above 0.
func (g Group) hasExactBill() bool {
	for _, r := range g.Results {
		known := r.ranScenario() && r.has(samples.Value) && r.Medians[samples.Cost] > 0
		exact := r.Raw.Certainty.IsExact() && !r.Raw.TimingDependent
		agrees := r.Medians[samples.Value] == g.median(samples.Value) && r.Medians[samples.Cost] == g.median(samples.Cost)
		if !known || !exact || !agrees {
			return false
		}
	}
	return true
}
