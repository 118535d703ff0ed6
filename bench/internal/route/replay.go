package route

import (
	"context"
	"fmt"

	"github.com/flowbench/flowbench/ledger"
)

// The limits of a replay. A search's size is its policies times its trials.
const (
	MaxDepth     = 8
	MaxSearch    = 1_500_000_000
	MaxCheckCost = 1000 * ledger.Dollar
	MaxDraws     = 1_000_000

	// leastTrials stands for the work that a policy takes however few trials there are.
	leastTrials = 200
)

// One seed gives each use its own stream of random numbers.
const (
	foldStream = iota
	drawStream
)

// Options say what to replay. They must be within the limits.
type Options struct {
	Floor     float64
	Depth     int
	CheckCost ledger.Money // paid on every try
	Policy    []string     // if any, the policy to report in place of the best
	Mistakes  []Mistakes
	Draws     int // for the router; 0 is none
	Tries     int // the router's most for a task; 0 is no limit
	Seed      uint64
}

// A Replay is all that a table says about routing.
type Replay struct {
	Options
	Tasks     int // the different ones
	Trials    int
	Repeated  int      // the trials that repeat an earlier one
	MatchedBy []string // the columns that tell trials of a task apart
	Missing   Missing
	Policies  int // the number searched
	LeftOut   int // those of them that have too few tries recorded, or rest on selected ones

	Singles  []*Policy // each model alone, by name
	Frontier []*Policy // the cheapest first
	Best     *Policy   // nil if none meets the floor
	Unseen   *Unseen   // nil if there is no best, or too few tasks
	Checked  []Checked
	Online   *Online
}

// JudgedEnough reports whether the policy's figures can stand for all the trials.
func (r *Replay) JudgedEnough(p *Policy) bool { return p.Thin == nil && len(p.Selected) == 0 }

// Replay searches the policies, and tests the one that it chooses.
func (m *Matrix) Replay(ctx context.Context, o Options) (*Replay, error) {
	chosen, err := m.order(o.Policy)
	if err != nil {
		return nil, err
	}
	if err := m.checkSize(o.Depth); err != nil {
		return nil, err
	}
	found, err := m.search(ctx, m.all, o)
	if err != nil {
		return nil, err
	}
	r := m.describe(found)
	if chosen == nil && found.best != nil {
		chosen = found.best.order
	}
	if chosen != nil {
		r.Best = m.policy(chosen, o.CheckCost)
	}
	if r.Best != nil && r.Best.Thin == nil {
		r.Checked = m.checked(chosen, o)
		r.Unseen, err = m.unseen(ctx, chosen, o)
		if err != nil {
			return nil, err
		}
	}
	if o.Draws > 0 {
		r.Online, err = m.online(ctx, o)
	}
	return r, err
}

func (m *Matrix) describe(found *search) *Replay {
	r := &Replay{
		Options:   found.Options,
		Tasks:     m.tasks,
		Trials:    len(m.trials),
		Repeated:  m.repeated,
		MatchedBy: m.matchedBy,
		Missing:   m.missing(),
		Policies:  int(countPolicies(len(m.models), found.Depth)),
		LeftOut:   found.leftOut,
	}
	for at := range m.models {
		r.Singles = append(r.Singles, m.policy([]int{at}, r.CheckCost))
	}
	for _, c := range found.frontier {
		r.Frontier = append(r.Frontier, m.policy(c.order, r.CheckCost))
	}
	return r
}

func (m *Matrix) unseen(ctx context.Context, chosen []int, o Options) (*Unseen, error) {
	switch {
	case m.tasks < Folds:
		return nil, nil
	case len(o.Policy) > 0:
		return m.given(chosen, o), nil
	}
	return m.crossValidate(ctx, o)
}

func (m *Matrix) checkSize(depth int) error {
	most := MaxSearch / max(len(m.trials), leastTrials)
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
