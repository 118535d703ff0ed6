// Package route is flowbench route. From a table of recorded tries, it finds the order of models
// that solves enough tasks at the least cost for a success. It calls no model.
//
// [Read] reads the table, and [Replay] does the rest. It searches the policies, which are orders in
// which to try models until a checker accepts an answer. It then tests the best one on tasks that
// it was not chosen on, under a checker that errs, and against the router of flowcore/route.
//
// A try that was not recorded is never taken to be free or to have failed. A policy that
// needs one is estimated: see [cascade].
package route

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// The limits of the [Options].
const (
	MaxDepth     = 8
	MaxCheckCost = 1000 * ledger.Dollar
	MaxDraws     = 1_000_000
)

// One seed gives each use its own stream of random numbers.
const (
	foldStream = iota
	drawStream
)

// Options say what to replay. They must be within the limits.
type Options struct {
	Floor     float64      `json:"floor"`              // the least share of the tasks to solve
	Depth     int          `json:"depth"`              // the most models in a policy
	CheckCost ledger.Money `json:"check_cost_nanousd"` // paid on every try
	Seed      uint64       `json:"seed"`

	Policy     []string     `json:"-"` // if any, the policy to report in place of the best
	By         []string     `json:"-"` // the columns to split and match the rows by
	ErrorRates []ErrorRates `json:"-"` // of the checkers to show
	Draws      int          `json:"-"` // the tasks to give the router; 0 is none
	Tries      int          `json:"-"` // the router's most for a task; 0 is no limit
}

// A Result is all that a table says about routing. Its lists are never nil, so JSON has [] for none.
type Result struct {
	File   string `json:"file"`
	Trials int    `json:"tasks"`
	Tasks  int    `json:"distinct_tasks"`
	Options
	Policies int `json:"policies"`          // the number searched
	LeftOut  int `json:"policies_left_out"` // those that have too few tries recorded, or rest on selected ones

	Best     *policy       `json:"best"`     // nil if none meets the floor
	Unseen   *unseen       `json:"unseen"`   // nil if there is no best, or too few tasks
	Frontier []*policy     `json:"frontier"` // the cheapest first
	Singles  []*policy     `json:"singles"`  // each model alone, by name
	Checked  []expectation `json:"checker"`
	Online   *routerRun    `json:"online"` // nil without draws
	Split    *split        `json:"by"`     // nil without columns to split by
	Missing  missingPairs  `json:"missing"`

	Conclusions []string `json:"conclusions"`
	Warnings    []string `json:"warnings"`
}

// Replay searches the policies, and tests the one that it chooses.
func Replay(ctx context.Context, table *Table, o Options) (*Result, error) {
	columns, err := table.selectColumns(o.By)
	if err != nil {
		return nil, fmt.Errorf("--by: %w", err)
	}
	groups, err := splitBy(table, columns)
	if err != nil {
		return nil, err
	}
	m, err := newMatrix(table, columns)
	if err != nil {
		return nil, err
	}
	r, err := m.replay(ctx, o)
	if err != nil {
		return nil, err
	}
	r.File = table.name
	r.Split = groups
	r.Conclusions = append(r.conclusions(), r.attribution()...)
	r.Warnings = r.warnings(table, m)
	return r, nil
}

// replay returns the figures of the policies.
func (m *matrix) replay(ctx context.Context, o Options) (*Result, error) {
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
	r := &Result{
		Trials:   len(m.trials),
		Tasks:    m.tasks,
		Options:  o,
		Policies: int(countPolicies(len(m.models), o.Depth)),
		LeftOut:  found.leftOut,
		Frontier: []*policy{},
		Checked:  []expectation{},
		Missing:  m.missing(),
	}
	for at := range m.models {
		r.Singles = append(r.Singles, m.policy([]int{at}, o))
	}
	for _, c := range found.frontier {
		r.Frontier = append(r.Frontier, m.policy(c.order, o))
	}
	if chosen == nil && found.best != nil {
		chosen = found.best.order
	}
	if chosen != nil {
		r.Best = m.policy(chosen, o)
	}
	if r.bestHasFigures() {
		r.Checked = append(r.Checked, m.expectations(chosen, o)...)
		r.Unseen, err = m.crossValidate(ctx, chosen, o)
		if err != nil {
			return nil, err
		}
	}
	if o.Draws > 0 {
		r.Online, err = m.online(ctx, o)
	}
	return r, err
}

// bestHasFigures reports whether a policy was chosen or given, and enough of its tries are recorded.
func (r *Result) bestHasFigures() bool { return r.Best != nil && r.Best.TooFew == nil }

// order returns the places of the named models.
func (m *matrix) order(names []string) (order []int, err error) {
	for _, name := range names {
		at := slices.Index(m.modelNames, clean(name))
		switch {
		case at < 0 && (strings.Contains(name, "→") || strings.Contains(name, "->")):
			return nil, fmt.Errorf("--policy names the model %q, which the table lacks; write commas between the models, not arrows, as in A,B", name)
		case at < 0:
			return nil, fmt.Errorf("--policy names the model %q, which the table lacks; %s", name, input.Suggest(name, m.modelNames))
		case slices.Contains(order, at):
			return nil, fmt.Errorf("--policy names %q twice, and a replay has no second answer from it; name each model once", name)
		}
		order = append(order, at)
	}
	return order, nil
}
