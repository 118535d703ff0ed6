package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Record bills and settles an attempt that has ended, and returns its price.
// It keeps the entry's times as given.
//
// An entry with no outcome is refused. One with a negative or overflowing
// figure is still settled, and the error is also kept for [Ledger.Err].
func (l *Ledger) Record(e Entry) (Money, error) {
	if e.Outcome < Completed || e.Outcome > Cancelled {
		return 0, errors.New("ledger: the entry has no outcome; set Completed, Failed or Cancelled")
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Cost = 0 // bill takes Cost for what has been billed already
	e.Stated = false
	l.openEntry(&e)
	billErr := l.bill(&e)
	settleErr := l.settle(&e)
	if l.hasReserved {
		l.followUnreserved(&e, nil)
	}
	return e.Cost, errors.Join(billErr, settleErr)
}

// Post is how a scheduler reports as it goes. It counts the events, and brings
// the bill for e up to date with its usage, so that spending shows while an
// attempt still runs. Once e has an outcome it is settled, and must not be
// posted again. The ledger maintains e's Serial, Cost and times; e may be nil.
//
// A negative or overflowing figure shows in [Ledger.Err].
func (l *Ledger) Post(e *Entry, events ...Event) { l.PostUnder(nil, e, events...) }

// PostUnder is [Ledger.Post] for work that those budgets cover.
func (l *Ledger) PostUnder(budgets []*Budget, e *Entry, events ...Event) {
	l.mu.Lock()
	pops := l.events[Pop]
	for _, event := range events {
		l.events[event]++
	}
	if e == nil {
		if len(budgets) > 0 {
			l.addToBudgets(budgets, nil, events)
		}
		l.mu.Unlock()
		return
	}
	if e.openIn == 0 {
		l.openEntry(e)
	}
	popped := l.events[Pop] != pops
	if !l.totalsOnly {
		l.stamp(e, events)
	}
	if !e.Usage.isZero() || e.Unstarted || e.Stated {
		_ = l.bill(e) // kept for Err
	} else if price := l.rates.fixedPrice(e); price != e.Cost { // what bill would do, without the call
		l.setCost(e, price)
	}
	if e.Outcome != open {
		if e.Estimated && !e.Call {
			l.keepReservation(e)
		}
		_ = l.settle(e) // kept for Err
	}
	if l.hasReserved || len(budgets) > 0 {
		l.addToBudgets(budgets, e, events)
		l.updateReservation(e, popped, budgets)
	}
	l.mu.Unlock()
}

// keepReservation has an attempt that ends on a guess count for all that it still has reserved.
func (l *Ledger) keepReservation(e *Entry) {
	switch r := l.reservations[e.Serial]; {
	case r == nil || e.Unstarted:
	case r.history != nil:
		e.Unreported = max(0, l.unseenCall(r)-e.Cost)
	default:
		e.Unreported = max(0, r.reserved-e.Cost)
	}
}

func (l *Ledger) openEntry(e *Entry) {
	l.lastSerial++
	e.Serial = l.lastSerial
	e.openIn = l.period + 1
}

// stamp sets e's times. A post that only charges reads no clock.
func (l *Ledger) stamp(e *Entry, events []Event) {
	if len(events) == 0 && e.Outcome == open {
		return
	}
	if e.openIn != l.period+1 { // its times so far count from an earlier period's start
		e.openIn = l.period + 1
		e.Start = 0
		e.End = 0
	}
	now := l.now()
	if e.Unstarted || slices.Contains(events, Async) {
		e.Start = now
	}
	if len(events) > 0 || e.Call {
		e.End = now
	}
	e.Settled = now
}

func (l *Ledger) now() time.Duration {
	if l.opened.IsZero() { // the zero Ledger opens at its first use
		l.opened = time.Now()
	}
	return time.Since(l.opened)
}

// bill brings e's cost up to date. It prices the whole usage each time, and
// not what was added, so that an attempt is rounded only once.
func (l *Ledger) bill(e *Entry) error {
	if e.Unstarted {
		e.Usage = Usage{}
		e.Estimated = false
		l.setCost(e, 0)
		return nil
	}
	if e.Stated {
		return nil
	}
	if e.Usage.isZero() {
		l.setCost(e, l.rates.fixedPrice(e))
		return nil
	}
	e.Metered = true
	var t tariff
	l.rates.findTariff(&t, e.Model, e.serviceTier(), e.Usage.InputTokens)
	price, err := l.rates.price(&t, &e.Usage, l.rates.fixedPrice(e))
	if err != nil {
		return l.billBadFigure(e, price, err)
	}
	l.setCost(e, price)
	return nil
}

// billBadFigure lowers neither the bill nor the total usage.
func (l *Ledger) billBadFigure(e *Entry, price Money, cause error) error {
	e.Usage = e.Usage.Max(Usage{})
	l.setCost(e, max(price, e.Cost))
	return l.keepError(e, cause)
}

// setCost moves the total by the difference from what e has been billed so far.
// A total that has overflowed stays there, since its true value is lost.
func (l *Ledger) setCost(e *Entry, cost Money) {
	if l.totals.Cost != saturated {
		l.totals.Cost = sum(l.totals.Cost, cost-e.Cost)
	}
	l.openCost += cost - e.Cost
	e.Cost = cost
}

// settle counts and stores an entry that has ended and has been billed.
func (l *Ledger) settle(e *Entry) error {
	var err error
	if e.Value < 0 {
		err = l.keepError(e, ErrNegative)
	}
	if e.Value < 0 || e.Outcome != Completed || e.Rejected {
		e.Value = 0
	}
	e.Unpriced = e.Unpriced && e.Call // a call's reply can tell of more that has no price
	if !e.Usage.isZero() && !e.Stated {
		l.markPrices(e)
	}
	e.openIn = 0
	l.openCost -= e.Cost
	l.totals.addAllButCost(e)

	if !l.totalsOnly {
		l.entries.add(e)
	}
	if l.groups != nil { // a range costs time even over a nil map
		l.addToGroups(e)
	}
	return err
}

// markPrices marks an entry whose prices are missing or in doubt.
func (l *Ledger) markPrices(e *Entry) {
	var t tariff
	l.rates.findTariff(&t, e.Model, e.serviceTier(), e.Usage.InputTokens)
	e.Unpriced = e.Unpriced || !l.rates.covers(&t, &e.Usage)
	e.Estimated = e.Estimated || t.Doubt != ""
}

// addToGroups is apart from settle because its copies of Totals take a large stack frame.
// In settle, that would make every short-lived goroutine that ends an attempt grow its stack.
//
//go:noinline
func (l *Ledger) addToGroups(e *Entry) {
	for key, g := range l.groups {
		addToGroup(g, key, e)
	}
}

// keepError names e's task in the error, and keeps the first such for Err.
func (l *Ledger) keepError(e *Entry, cause error) error {
	err := fmt.Errorf("ledger: task %q: %w", e.Task, cause)
	l.err = cmp.Or(l.err, err)
	return err
}
