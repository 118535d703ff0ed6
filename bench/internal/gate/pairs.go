package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

// earlyLooks are the numbers of pairs after which a benchmark may be decided.
// Looking after every pair would find a difference in any noise.
var earlyLooks = []int{verdict.FewestGroups, verdict.EnoughGroups, 16, 32, 64, 128, 256, 512, 1024}

const (
	mostPairs = 2048

	// Each of the first pairs has a layout of its own. After that a layout costs
	// more than a pair, and a new one is linked only this often.
	pairsForANewLayout = 40
	mostLayouts        = 32

	// A benchmark that is sure to have regressed gets this many times the time of one that is sure not to have.
	mostWeight = 20
)

// A comparison is one benchmark that is sampled on both sides, with its rows so far.
type comparison struct {
	verdict.Match
	sampler *sampler
	sample  func(ctx context.Context, layout int) (verdict.Pair, error) // the sampler's, except in tests

	isControl bool // its rows are only evidence about another comparison
	// redefined is set if it times a benchmark that was edited against what it was.
	redefined bool
	// These are the controls of a program whose scenario or benchmark was edited; see [gateRun.addControl].
	underOldLoad, onOldTests, onOwnRecordings *comparison
	lost                                      []*verdict.Row // for what only the old scenario gives, and what the sides should not share

	rows            []*verdict.Row // by the samples so far
	decided         bool
	stopped         bool // it gets no more pairs, though it is not decided
	spent, lastPair time.Duration
}

func (sm *sampler) comparison(m verdict.Match) *comparison {
	return &comparison{Match: m, sampler: sm, sample: sm.samplePair}
}

// judge gives the comparison its rows, by the samples so far.
func (c *comparison) judge(p verdict.Policy, look verdict.Look) {
	if c.redefined {
		c.rows = []*verdict.Row{c.Redefinition()}
	} else {
		c.rows = p.Judge(c.Match, look)
	}
}

// takePairs samples until every comparison is decided or the deadline is near, and leaves each with its rows.
func (o *Options) takePairs(ctx context.Context, comparisons []*comparison, deadline time.Time) error {
	// Each benchmark gets an equal part of the error rate. Half of that goes to
	// its final look, and the early looks divide the other half.
	judged := slices.DeleteFunc(slices.Clone(comparisons), func(c *comparison) bool { return c.redefined })
	final := verdict.Look{Alpha: verdict.Alpha / 2 / float64(max(1, len(judged)))}
	early := verdict.Look{Alpha: final.Alpha / float64(len(earlyLooks)), Early: true}
	for _, c := range comparisons {
		c.judge(o.Policy, early)
	}

	began := time.Now()
	for c := mostUrgent(comparisons, deadline); c != nil; c = mostUrgent(comparisons, deadline) {
		if o.stopAtGross && c.suspicion() == 0 && slices.ContainsFunc(comparisons, (*comparison).provenGross) {
			break
		}
		o.Progress(int(time.Since(began).Milliseconds()), int(deadline.Sub(began).Milliseconds()))
		err := c.takePair(ctx)
		switch {
		case errors.Is(err, errOldFails):
			c.rows = []*verdict.Row{c.Row(verdict.Added, failedBefore)}
			c.decided = true
		case errors.Is(err, errFailsOnLoad):
			c.rows = []*verdict.Row{o.EditDoubt(c.Match, verdict.EditedScenario, err.Error())}
			c.decided = true
		case err != nil:
			return err
		default:
			c.judge(o.Policy, early)
			c.decided = slices.Contains(earlyLooks, len(c.Pairs)) && !slices.ContainsFunc(c.rows, (*verdict.Row).Pending)
			c.stopped = c.OfProgram() && o.hasEnoughSeeds(c)
		}
	}
	for _, c := range comparisons {
		if !c.decided {
			c.judge(o.Policy, final)
		}
	}
	return nil
}

// mostUrgent returns the comparison that gets the next pair, or nil if none should.
func mostUrgent(comparisons []*comparison, deadline time.Time) *comparison {
	open := slices.DeleteFunc(slices.Clone(comparisons), func(c *comparison) bool {
		outOfTime := time.Until(deadline) <= 2*c.lastPair // twice, as the next may be slower
		return c.decided || c.stopped || len(c.Pairs) >= mostPairs || outOfTime
	})
	if len(open) == 0 {
		return nil
	}
	return slices.MinFunc(open, func(a, b *comparison) int {
		return cmp.Or(
			// What looks gross is followed up at once: one proven regression is worth more than ten suspected.
			cmp.Compare(b.suspicion(), a.suspicion()),
			// Then each gets the pairs without which it cannot pass.
			cmp.Compare(min(len(a.Pairs), verdict.EnoughGroups), min(len(b.Pairs), verdict.EnoughGroups)),
			// The rest of the time goes mostly to those that are likely to have regressed.
			cmp.Compare(a.spent.Seconds()/a.weight(), b.spent.Seconds()/b.weight()),
		)
	})
}

// suspicion returns the size of the worst gross regression that is not proven yet, or 0.
func (c *comparison) suspicion() float64 {
	// By now it would be proven, but for noise that could take up all the time.
	const patience = 4 * verdict.EnoughGroups
	worst := 0.0
	for _, row := range c.rows {
		if row.Pending() && row.LooksGross() && len(c.Pairs) < patience {
			worst = max(worst, row.Worsening())
		}
	}
	return worst
}

func (c *comparison) provenGross() bool {
	return (c.decided || c.stopped) && slices.ContainsFunc(c.rows, func(row *verdict.Row) bool {
		return row.Verdict == verdict.Regressed && row.CanFail() && row.LooksGross()
	})
}

// weight returns the comparison's share of the time, which grows with the chance that it has regressed.
func (c *comparison) weight() float64 {
	risk := 0.0
	for _, row := range c.rows {
		if row.Pending() {
			risk = max(risk, row.Risk)
		}
	}
	return 1 + (mostWeight-1)*risk
}

func (c *comparison) takePair(ctx context.Context) error {
	began := time.Now()
	pair, err := c.sample(ctx, c.nextLayout())
	if err != nil {
		return err
	}
	c.AddPair(pair)
	c.lastPair = time.Since(began)
	c.spent += c.lastPair
	return nil
}

// nextLayout returns the one with the fewest pairs, of those that this many pairs may use.
func (c *comparison) nextLayout() int {
	// Linking an SDK takes longer than a run, and changes no seeded figure. A redefinition needs only a rough one.
	if c.OfProgram() || c.redefined {
		return 0
	}
	counts := make([]int, min(mostLayouts, verdict.EnoughGroups+len(c.Pairs)/pairsForANewLayout))
	for _, pair := range c.Pairs {
		counts[pair.Layout]++
	}
	return slices.Index(counts, slices.Min(counts))
}
