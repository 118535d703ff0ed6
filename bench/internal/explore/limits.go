package explore

import (
	"slices"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// DefaultLimits doubles up to the most tasks that can be in flight.
func DefaultLimits(s *fixtures.Scenario) ([]int, error) {
	// A plan's width supposes that all arrivals overlap, so for those it counts instead. It cannot
	// under pace, where a call holds its slot before it starts.
	counts := s.Arrivals != nil && !s.Pace
	var attempts overlap
	plan, err := withLimit(s, 0).Plan(func(e *ledger.Entry) {
		if counts {
			attempts.add(e)
		}
	})
	if err != nil {
		return nil, err
	}
	most := plan.Width
	if counts {
		most = attempts.peak()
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

// An overlap finds the most attempts that were in flight at once.
type overlap struct{ starts, ends []time.Duration }

func (o *overlap) add(e *ledger.Entry) {
	if !e.Unstarted {
		o.starts = append(o.starts, e.Start)
		o.ends = append(o.ends, max(e.End, e.Start+1)) // one that takes no time still needs a slot
	}
}

// peak is at least 1, since a limit of 0 is none.
func (o *overlap) peak() int {
	slices.Sort(o.starts)
	slices.Sort(o.ends)
	most := 1
	ended := 0
	for i, start := range o.starts {
		for o.ends[ended] <= start {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

// LimitsToTry returns a few limits worth comparing under load. For a scenario with arrivals they are
// the highest that it can use. For any other, that many workflows are taken to arrive in a second:
// the first limit is then just enough to keep up, and the others double.
func LimitsToTry(s *fixtures.Scenario, perSecond float64) ([]int, error) {
	if s.Arrivals != nil {
		const most = 4
		limits, err := DefaultLimits(s)
		return limits[max(0, len(limits)-most):], err
	}
	var busy float64 // in seconds
	plan, err := withLimit(s, 0).Plan(func(e *ledger.Entry) { busy += (e.End - e.Start).Seconds() })
	if err != nil {
		return nil, err
	}
	meanInFlight := perSecond * busy / float64(plan.Ideal.Latency.Workflows)
	limit := 1
	for float64(limit) <= meanInFlight && limit < fixtures.MaxTasks {
		limit *= 2
	}
	return []int{limit, 2 * limit, 4 * limit}, nil
}
