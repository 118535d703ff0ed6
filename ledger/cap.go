package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

var (
	// ErrCap is wrapped by the error of all work that a [Cap] refuses, and by
	// [Ledger.Err] once a cap has been passed.
	ErrCap = errors.New("ledger: refused by a cap")
	// ErrUnpriced reports usage that has no price, where a cap or a budget needs one.
	ErrUnpriced = errors.New("no price")
)

// A Cap is the most that may be spent in a period. Work reserves the price of the
// most that it can use before it starts. If that would fit once other work has
// settled it waits, and if not it is refused with [ErrCap].
type Cap struct {
	// Key is [Task], [Agent] or a key of the entries' labels. Empty caps the whole ledger.
	Key string
	// Label is the one label that is capped. Empty gives each label that has no cap of
	// its own this limit, and work that lacks the key counts as one more label.
	Label string
	Limit Money
	// AllowUnpriced counts usage that has no price as free. Otherwise the cap refuses
	// such work, and closes if some is billed all the same.
	AllowUnpriced bool
}

// A scope is what one cap covers. The zero value is the whole ledger.
type scope struct{ key, label string }

func (s scope) String() string {
	if s.key == "" {
		return "the ledger"
	}
	return fmt.Sprintf("%s %q", s.key, s.label)
}

// capState is the part of a Ledger that enforces caps.
type capState struct {
	capped  atomic.Bool // whether there are limits
	limits  map[scope]Cap
	capKeys []string // all that any cap has had

	whole    account
	accounts map[scope]*account // by label; only those that have reservations, or something to remember

	substitute ModelRates              // the dearest prices of any model that may answer in place of another
	histories  map[JobKind]*jobHistory // see history.go
	expected   map[int64]*reservation  // the room that is kept for late charges, by the serial of their attempt
}

// SetCaps replaces the ledger's caps, at any time. What has been spent in this
// period counts against them. It opens the caps that unpriced usage has closed.
func (l *Ledger) SetCaps(caps ...Cap) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	limits := make(map[scope]Cap, len(caps))
	for _, c := range caps {
		covered := scope{key: c.Key, label: c.Label}
		if _, twice := limits[covered]; twice {
			return fmt.Errorf("ledger: there are two caps on %v; keep one", covered)
		}
		if err := l.checkCap(c); err != nil {
			return fmt.Errorf("ledger: the cap on %v: %w", covered, err)
		}
		limits[covered] = c
	}
	l.hasReserved = true
	l.limits = limits
	for _, c := range caps {
		if c.Key != "" && !slices.Contains(l.capKeys, c.Key) {
			l.capKeys = append(l.capKeys, c.Key)
			l.keepGroup(c.Key)
			for _, r := range l.reservations { // work under way counts against the new cap too
				a := l.openAccount(c.Key, &r.entry)
				a.add(r.exposure(), +1)
				r.accounts = append(r.accounts, a)
			}
		}
	}
	l.capped.Store(len(caps) > 0)
	l.reconsiderCaps()
	return nil
}

// Capped reports whether the ledger has any cap. It takes no lock.
func (l *Ledger) Capped() bool { return l.capped.Load() }

func (l *Ledger) checkCap(c Cap) error {
	_, grouped := l.groups[c.Key]
	switch {
	case c.Limit < 0:
		return errors.New("its limit is negative; use 0 to allow no spending")
	case c.Key == "" && c.Label != "":
		return fmt.Errorf("it has the label %q and no key; set Key too", c.Label)
	case c.Key == Model:
		return errors.New("a reply can name another model than its request, and so escape it; cap a label of your own")
	case c.Key != "" && !grouped && l.totalsOnly && l.totals.hasEntries():
		return errors.New("what was spent by that key is not known; give the key to NewTotalsOnly")
	}
	return nil
}

// capOf returns the limit on a, if it has one.
func (l *Ledger) capOf(a *account) (limit Cap, limited bool) {
	if a.budget != nil {
		return a.budget.cap, true
	}
	limit, limited = l.limits[a.scope]
	if !limited {
		limit, limited = l.limits[scope{key: a.scope.key}]
	}
	return limit, limited
}

// reconsiderCaps judges all waiting work anew, after the caps or the period have changed.
func (l *Ledger) reconsiderCaps() {
	if !l.hasReserved {
		return
	}
	accounts := slices.AppendSeq([]*account{&l.whole}, maps.Values(l.accounts))
	for _, a := range accounts {
		a.closed = nil
		a.overrun = 0
		a.excess = 0
		l.dropIfIdle(a)
	}
	l.serve(accounts...)
}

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
