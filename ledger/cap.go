package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

var (
	// ErrCap is wrapped by the error of all work that a [Cap] refuses.
	ErrCap = errors.New("ledger: refused by a cap")
	// ErrUnpriced reports tokens that have no price, where a cap or a budget needs one.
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
	limits  map[scope]Money
	capKeys []string // all that any cap has had, so that every hold has its accounts in one order

	whole    account
	accounts map[scope]*account // by label; only those that have holds
	// overBudget has the holds that wait for each budget. Only the accounts' lines are used.
	overBudget map[Money]*account
	// unpriced is set once capped work has been billed tokens that have no price.
	// What is left under the caps is unknown from then on.
	unpriced error
}

// SetCaps replaces the ledger's caps, at any time. What has been spent in this
// period counts against them.
func (l *Ledger) SetCaps(caps ...Cap) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	limits := make(map[scope]Money, len(caps))
	for _, c := range caps {
		covered := scope{key: c.Key, label: c.Label}
		if _, twice := limits[covered]; twice {
			return fmt.Errorf("ledger: there are two caps on %v; keep one", covered)
		}
		if err := l.checkCap(c); err != nil {
			return fmt.Errorf("ledger: the cap on %v: %w", covered, err)
		}
		limits[covered] = c.Limit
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

// keepGroup makes the ledger total its entries by key from now on.
func (l *Ledger) keepGroup(key string) {
	if _, kept := l.groups[key]; kept {
		return
	}
	if l.groups == nil {
		l.groups = map[string]group{}
	}
	l.groups[key] = l.groupEntries(key)
}

func (l *Ledger) limitOf(s scope) (limit Money, capped bool) {
	limit, capped = l.limits[s]
	if !capped {
		limit, capped = l.limits[scope{key: s.key}]
	}
	return limit, capped
}

// isCapped reports whether any cap covers e.
func (l *Ledger) isCapped(e *Entry) bool {
	_, capped := l.limits[scope{}]
	return capped || slices.ContainsFunc(l.capKeys, func(key string) bool {
		_, capped := l.limitOf(scope{key: key, label: e.label(key)})
		return capped
	})
}

// needsPrices reports whether e is under a budget that cannot count tokens as free.
func (l *Ledger) needsPrices(e *Entry) bool {
	h := l.holds[cmp.Or(e.Parent, e.Serial)] // a call is under its attempt's budget
	return h != nil && h.terms.Budget > 0 && !h.terms.AllowUnpriced
}

// noteUnpriced closes the caps and budgets if e has got past one with tokens that have no price.
func (l *Ledger) noteUnpriced(e *Entry) {
	if l.unpriced == nil && (l.isCapped(e) || l.needsPrices(e)) && l.rates.misses(e.Model, e.Usage) {
		l.unpriced = l.keepError(e, unpricedError(e.Model, e.Usage))
	}
}

func unpricedError(model string, u Usage) error {
	switch {
	case u.Tokens > 0:
		return fmt.Errorf("%w for tokens that are not split into input and output; set Rates.Per1KTokens", ErrUnpriced)
	case model == "":
		return fmt.Errorf("%w for tokens that name no model; name it (in flowcore, with Spec.Model), or set Rates.Per1KTokens", ErrUnpriced)
	}
	return fmt.Errorf("%w for the model %q; add it to Rates.Models", ErrUnpriced, model)
}

// reconsiderCaps judges all waiting work anew, after the caps or the period have changed.
func (l *Ledger) reconsiderCaps() {
	l.unpriced = nil
	if len(l.holds) > 0 {
		l.serveAll(slices.AppendSeq([]*account{&l.whole}, maps.Values(l.accounts)))
	}
}
