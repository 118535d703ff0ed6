package cascade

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
	size  int
	order []int
	steps []step // steps[n] follows the first n models of the order

	best     *candidate // nil if none meets the floor
	frontier frontier
	leftOut  int // the policies that are judged on too few trials
}

// A step is the state of a prefix.
type step struct {
	whole  bool // no try that it needs is missing
	common set  // the trials for which all its models are recorded
	open   set  // the trials that it is judged on and does not solve
	Totals
}

func (m *Matrix) search(ctx context.Context, trials set, o Options) (*search, error) {
	s := &search{Matrix: m, Options: o, size: trials.count()}
	for range o.Depth + 1 {
		s.steps = append(s.steps, step{whole: true, common: slices.Clone(trials), open: slices.Clone(trials)})
	}
	s.steps[0].Count = s.size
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
		} else { // a longer policy is judged on no more trials
			s.leftOut += 1 + int(countPolicies(len(s.models)-length-1, s.Depth-length-1))
		}
		s.order = s.order[:length]
	}
}

// advance works out the step of the order's last model. It reports whether enough trials are left.
func (s *search) advance() bool {
	length := len(s.order)
	before := &s.steps[length-1]
	after := &s.steps[length]
	last := &s.models[s.order[length-1]]

	after.whole = before.whole && before.open.within(last.recorded)
	after.common.intersect(before.common, last.recorded)
	judged := s.size
	if !after.whole {
		judged = after.common.count()
	}
	if !judgedEnough(judged, s.size) {
		return false
	}
	if judged == before.Count {
		after.Totals = before.Totals
		copy(after.open, before.open)
		s.try(after, last)
		return true
	}
	// The prefix was judged on other trials, so its totals are of no use.
	after.Totals = Totals{}
	after.Count = judged
	copy(after.open, after.common)
	for _, at := range s.order {
		s.try(after, &s.models[at])
	}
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
	if c.Solved > 0 && c.Meets(s.Floor) && (s.best == nil || preferable(c, s.best)) {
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
