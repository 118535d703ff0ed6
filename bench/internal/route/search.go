package route

import (
	"context"
	"slices"
	"sort"

	"github.com/flowbench/flowbench/ledger"
)

// A search walks all policies up to a depth, on some of the trials. It extends one prefix at a
// time, so a policy costs only its last model's tries.
type search struct {
	*Matrix
	Options
	order []int
	steps []step // steps[n] follows the first n models of the order

	best     *candidate // nil if none meets the floor
	frontier frontier
	leftOut  int // the policies that cannot be estimated
}

// A step is the state of a prefix.
type step struct {
	open set // the trials on which all its tries are recorded and failed
	Totals
	rates Rates // what the estimate points to, so that a step allocates nothing
}

func (m *Matrix) search(ctx context.Context, trials set, o Options) (*search, error) {
	s := &search{Matrix: m, Options: o}
	for range o.Depth + 1 {
		s.steps = append(s.steps, step{open: slices.Clone(trials)})
	}
	s.steps[0].Count = trials.count()
	s.extend(ctx)
	return s, ctx.Err()
}

// extend visits every policy that is longer than the order and begins with it.
func (s *search) extend(ctx context.Context) {
	length := len(s.order)
	if length == s.Depth || ctx.Err() != nil {
		return
	}
	for at := range s.models {
		if slices.Contains(s.order, at) {
			continue
		}
		s.order = append(s.order, at)
		if s.advance() {
			s.consider(&candidate{order: s.order, Totals: s.steps[length+1].Totals})
			s.extend(ctx)
		} else { // a longer policy has the same step
			s.leftOut += 1 + int(countPolicies(len(s.models)-length-1, s.Depth-length-1))
		}
		s.order = s.order[:length]
	}
}

// advance works out the step of the order's last model. It reports whether the table can tell it.
func (s *search) advance() bool {
	length := len(s.order)
	before := &s.steps[length-1]
	after := &s.steps[length]
	last := &s.models[s.order[length-1]]

	if before.Estimate == nil && before.open.within(last.recorded) {
		after.Totals = before.Totals
		copy(after.open, before.open)
		s.try(after, last)
		return true
	}
	after.open.intersect(before.open, last.recorded)
	reached := before.open.count()
	tries := after.open.count()
	if !enoughRecorded(tries, reached) || tries < reached && !last.standsIn(length == 1) {
		return false
	}
	after.rates = before.Rates()
	after.rates.add(tries, after.open.shared(last.solved), last.costOf(after.open)+s.CheckCost*ledger.Money(tries))
	after.Totals = Totals{Estimate: &after.rates}
	after.open.subtract(after.open, last.solved)
	return true
}

// try gives the model all the trials that are still open.
func (s *search) try(st *step, m *model) {
	tries := st.Count - st.Solved
	st.Attempts += tries
	st.Cost += m.costOf(st.open) + s.CheckCost*ledger.Money(tries)
	st.Solved += st.open.shared(m.solved)
	st.open.subtract(st.open, m.solved)
}

func (s *search) consider(c *candidate) {
	s.frontier.offer(c)
	solves := c.Solved > 0 || c.Estimate != nil && c.Estimate.Solved > 0
	if solves && c.Meets(s.Floor) && (s.best == nil || preferable(c, s.best)) {
		s.best = new(c.clone())
	}
}

// countPolicies returns a float, since the number may be far too large to search.
func countPolicies(models, depth int) (count float64) {
	ofLength := 1.0
	for length := range min(depth, models) {
		ofLength *= float64(models - length)
		count += ofLength
	}
	return count
}

// A frontier holds the candidates that no other beats on both success and cost for a trial.
// Both rise along it. Of candidates that are equal in both it holds the shortest.
type frontier []candidate

func (f *frontier) offer(c *candidate) {
	held := *f
	// held[at] is the cheapest of those that solve as much.
	at := sort.Search(len(held), func(i int) bool { return compareSuccess(&held[i], c) >= 0 })
	end := at
	if at < len(held) {
		cost := compareCost(&held[at], c)
		sameSuccess := compareSuccess(&held[at], c) == 0
		shorterTwin := cost == 0 && sameSuccess && len(c.order) < len(held[at].order)
		if cost <= 0 && !shorterTwin {
			return
		}
		if sameSuccess {
			end++
		}
	}
	for at > 0 && compareCost(&held[at-1], c) >= 0 {
		at--
	}
	*f = slices.Replace(held, at, end, c.clone())
}
