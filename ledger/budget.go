package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrBudget is wrapped by the error of all work that a [Budget] refuses.
var ErrBudget = errors.New("the budget is spent")

// A Budget is a soft limit on one batch of work. Work starts while all that the batch has
// spent and reserved is below the limit, whatever its own price, so the last to start may pass
// it. A budget counts no other work, and a new period does not renew it.
//
// flowcore makes one for a run that has Config.Budget.
type Budget struct {
	book    *Ledger
	cap     Cap
	account account
	settled Money // what the batch's settled entries and its events count for
	// overdrawn says that Spend has been given a cost after the budget was spent.
	overdrawn bool
}

// NewBudget returns a budget for work that is billed in l. allowUnpriced is as in a [Cap].
func (l *Ledger) NewBudget(limit Money, allowUnpriced bool) *Budget {
	b := &Budget{book: l, cap: Cap{Limit: limit, AllowUnpriced: allowUnpriced}}
	b.account.budget = b
	return b
}

type budgetKey struct{ book *Ledger }

// Cover returns a context in which the calls and the flowcore runs count against b,
// as well as against any budget that covers ctx.
func (b *Budget) Cover(ctx context.Context) context.Context {
	outer := b.book.Budgets(ctx)
	if slices.Contains(outer, b) {
		return ctx
	}
	return context.WithValue(ctx, budgetKey{b.book}, append(slices.Clip(outer), b))
}

// Budgets returns those of l that cover ctx. Do not change the slice.
func (l *Ledger) Budgets(ctx context.Context) []*Budget {
	budgets, _ := ctx.Value(budgetKey{l}).([]*Budget)
	return budgets
}

// Spend counts the cost of work that belongs to the batch, but that the budget must not stop.
// One such cost may follow the last work to start. [Ledger.Err] reports any more than that.
func (b *Budget) Spend(cost Money) {
	b.book.mu.Lock()
	defer b.book.mu.Unlock()
	if cost > 0 && b.settled >= b.cap.Limit {
		if b.overdrawn {
			b.book.err = cmp.Or(b.book.err, fmt.Errorf("ledger: %w, and work that it must not stop, "+
				"such as a router's checks, has gone on to spend more; use a cap for a hard limit", ErrBudget))
		}
		b.overdrawn = true
	}
	b.settled = sum(b.settled, cost)
	b.book.serve(&b.account)
}

// addToBudgets counts what a post has settled: its events' fees, and its entry if that has ended.
func (l *Ledger) addToBudgets(budgets []*Budget, e *Entry, events []Event) {
	if len(budgets) == 0 {
		return
	}
	var counts eventCounts
	for _, event := range events {
		counts[event]++
	}
	cost := l.rates.fees(&counts)
	if e != nil && e.Outcome != open {
		cost = sum(cost, sum(e.Cost, e.Unreported))
	}
	for _, b := range budgets {
		b.settled = sum(b.settled, cost)
	}
}
