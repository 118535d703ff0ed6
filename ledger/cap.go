package ledger

import (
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
	accounts map[scope]*account // by label; only those that have holds, or something to remember

	standIn  ModelRates         // the dearest prices of any model that may answer in place of another
	habits   map[JobKind]*habit // see byhand.go
	expected map[int64]*hold    // the room that is kept for late charges, by the serial of their attempt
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
			for _, h := range l.holds { // work under way counts against the new cap too
				a := l.openAccount(c.Key, &h.entry)
				a.add(h.exposure(), +1)
				h.accounts = append(h.accounts, a)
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
