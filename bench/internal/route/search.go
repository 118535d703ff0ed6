package route

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/flowbench/flowbench/ledger"
)

// A search walks all policies up to a depth, on some of the trials. It extends one prefix at a
// time, so a policy costs only its last model's tries.
type search struct {
	*matrix
	Options
	order    []int
	prefixes []prefix // prefixes[n] is of the first n models of the order

	best     *candidate // nil if none meets the floor
	frontier frontier
	leftOut  int // the policies that cannot be estimated
}

// A prefix is what the first models of an order achieve.
type prefix struct {
	open set // the trials on which all its tries are recorded and failed
	totals
	estimate rates // what the estimate points to, so that a policy allocates nothing
}

// checkSize refuses a search that would take more than some seconds.
func (m *matrix) checkSize(depth int) error {
	const maxSearch = 1_500_000_000 // policies times trials, which allows depth 5 for 21 models on 500 tasks
	const leastTrials = 200         // stands for the work that a policy takes however few trials there are
	most := maxSearch / max(len(m.trials), leastTrials)
	fits := depth
	for countPolicies(len(m.models), fits) > float64(most) {
		fits--
	}
	if fits == depth {
		return nil
	}
	return fmt.Errorf("%d models to depth %d make %.0f policies, and on %d tasks at most %d can be searched; use --depth %d, or keep fewer models",
		len(m.models), depth, countPolicies(len(m.models), depth), len(m.trials), most, fits)
}

func (m *matrix) search(ctx context.Context, trials set, o Options) (*search, error) {
	s := &search{matrix: m, Options: o}
	for range o.Depth + 1 {
		s.prefixes = append(s.prefixes, prefix{open: slices.Clone(trials)})
	}
	s.prefixes[0].Count = trials.count()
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
			s.consider(&candidate{order: s.order, totals: s.prefixes[length+1].totals})
			s.extend(ctx)
		} else { // a longer policy has the same step
			s.leftOut += 1 + int(countPolicies(len(s.models)-length-1, s.Depth-length-1))
		}
		s.order = s.order[:length]
	}
}

// advance works out the prefix that ends with the order's last model. It reports whether
// enough of that model's tries are recorded. While none is missing, the totals stay exact.
func (s *search) advance() bool {
	length := len(s.order)
	before := &s.prefixes[length-1]
	after := &s.prefixes[length]
	last := &s.models[s.order[length-1]]

	after.open.intersect(before.open, last.recorded)
	reached := before.open.count()
	tries := after.open.count()
	if !enoughRecorded(tries, reached) || tries < reached && !last.canFillGaps(length == 1) {
		return false
	}
	solved := after.open.shared(last.solved)
	cost := last.costOf(after.open) + s.CheckCost*ledger.Money(tries)
	after.open.subtract(after.open, last.solved)

	if before.Estimate == nil && tries == reached {
		after.totals = totals{Count: before.Count, Solved: before.Solved + solved, Cost: before.Cost + cost}
		return true
	}
	after.estimate = before.rates()
	after.estimate.add(tries, solved, cost)
	after.totals = totals{Estimate: &after.estimate}
	return true
}

func (s *search) consider(c *candidate) {
	s.frontier.offer(c)
	solves := c.Solved > 0 || c.Estimate != nil && c.Estimate.Solved > 0
	if solves && c.meets(s.Floor) && (s.best == nil || preferable(c, s.best)) {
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
		shorterEqual := cost == 0 && sameSuccess && len(c.order) < len(held[at].order)
		if cost <= 0 && !shorterEqual {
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

// A candidate is a policy as the search holds it. It has only the totals that it is compared by.
type candidate struct {
	order []int
	totals
}

func (c candidate) clone() candidate {
	c.order = slices.Clone(c.order)
	if c.Estimate != nil {
		c.Estimate = new(*c.Estimate)
	}
	return c
}

// compareRatios compares a/b with c/d exactly. None is negative.
func compareRatios[T int | ledger.Money](a T, b int, c T, d int) int {
	leftHigh, leftLow := bits.Mul64(uint64(a), uint64(d))
	rightHigh, rightLow := bits.Mul64(uint64(c), uint64(b))
	if leftHigh != rightHigh {
		return cmp.Compare(leftHigh, rightHigh)
	}
	return cmp.Compare(leftLow, rightLow)
}

// compareEstimates takes two numbers to be equal if they differ only by rounding.
func compareEstimates(a, b float64) int {
	const rounding = 1e-12
	if math.Abs(a-b) <= rounding*max(a, b) {
		return 0
	}
	return cmp.Compare(a, b)
}

func bothCounted(a, b *candidate) bool { return a.Estimate == nil && b.Estimate == nil }

func compareSuccess(a, b *candidate) int {
	if bothCounted(a, b) {
		return compareRatios(a.Solved, a.Count, b.Solved, b.Count)
	}
	return compareEstimates(a.rates().Solved, b.rates().Solved)
}

func compareCost(a, b *candidate) int {
	if bothCounted(a, b) {
		return compareRatios(a.Cost, a.Count, b.Cost, b.Count)
	}
	return compareEstimates(a.rates().Cost, b.rates().Cost)
}

func compareCostPerSuccess(a, b *candidate) int {
	if bothCounted(a, b) {
		return compareRatios(a.Cost, a.Solved, b.Cost, b.Solved)
	}
	return compareEstimates(a.rates().Cost*b.rates().Solved, b.rates().Cost*a.rates().Solved)
}

// preferable reports whether a costs less for a success. Ties go to the shorter, then to the one
// that solves more, and then by name. Both must have solved something.
func preferable(a, b *candidate) bool {
	if order := compareCostPerSuccess(a, b); order != 0 {
		return order < 0
	}
	return cmp.Or(cmp.Compare(len(a.order), len(b.order)), compareSuccess(b, a), slices.Compare(a.order, b.order)) < 0
}
