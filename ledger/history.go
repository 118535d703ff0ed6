package ledger

import "time"

// A job "charges by hand" if it reports its own usage, and does not leave that to a meter. With no
// estimate it may charge any amount, and so has no bound. But most such jobs charge nothing: their
// calls go through a meter and reserve for themselves, or they call no model. Only running the job
// shows which. So the ledger keeps a history for each kind of job:
//
//	nothing seen yet                    no bound, until the attempt makes a metered call or waives
//	a metered call, or freeRunsAtFirst  taken to be free, so its attempts run side by side
//	a charge by hand                    no bound again, until freeRunsAfterACharge

// A JobKind is the same for all attempts that do the same work. A ledger learns for each kind,
// and each model, whether those that have no estimate charge by hand.
type JobKind struct {
	Code  uintptr // the address of the job's function
	Name  string
	Owner int64 // tells apart the jobs that a library wraps in one function, under one name
	model string
}

// A jobHistory is what the ledger has seen of one kind of job that has no estimate.
type jobHistory struct {
	metered  bool  // one has made a call that reserved for itself
	dearest  Money // the most that one has charged by hand
	freeRuns int   // how many have completed with no such charge since the last
	// neverLate says that a late charge was waited for, and that none has ever come.
	neverLate, wasLate bool
}

const (
	// A kind is taken to be free after this many attempts in a row have been. It takes several,
	// since the first may be answered from a cache, and more once one has charged.
	freeRunsAtFirst, freeRunsAfterACharge = 20, 100
	// mostKinds bounds the memory that ever new names can take.
	mostKinds = 4096
	// lateChargeTime is how long the charge of an attempt that was interrupted is waited for.
	lateChargeTime = time.Minute
)

func (l *Ledger) historyOf(kind JobKind, model string) *jobHistory {
	kind.model = model
	known := l.histories[kind]
	if known == nil {
		if l.histories == nil || len(l.histories) >= mostKinds {
			l.histories = map[JobKind]*jobHistory{}
		}
		known = new(jobHistory)
		l.histories[kind] = known
	}
	return known
}

// charges reports whether the kind is known to charge by hand.
func (past *jobHistory) charges() bool {
	return past.dearest > 0 && past.freeRuns < freeRunsAfterACharge
}

func (past *jobHistory) noteCharge(cost Money) {
	past.dearest = max(past.dearest, cost)
	past.freeRuns = 0
}

// attemptBound returns the bound of an attempt: its estimate, or else one whole call to its model.
func (l *Ledger) attemptBound(r *reservation) bound {
	e := &r.entry
	price := l.Quote(e.Model, e.Usage) // a bad figure shows when it is billed
	past := r.history
	if past == nil || !past.charges() && (r.declaredFree || past.metered || past.freeRuns >= freeRunsAtFirst) {
		return bound{needs: price, reserved: price}
	}
	b := l.callBound(e, openCallTo(e.Model))
	b.needs = price
	if b.unbounded {
		b.reserved = price
		if b.ample > 0 {
			b.ample = max(b.ample, times(ampleCalls, past.dearest))
		}
	}
	return b
}

// openCallTo stands for a call of which only the model is known, or not even that.
func openCallTo(model string) *Call {
	return &Call{Model: model, OpenInput: true, OpenAnswers: 1, Rerouted: model == ""}
}

// keepsRoomForCharges reports whether room is kept for charges by hand that r has given no estimate of.
func (r *reservation) keepsRoomForCharges() bool {
	return r.history != nil && (r.unbounded || r.reserved > r.needs)
}

// assumeFree stops keeping that room, unless r's kind is known to charge by hand.
func (l *Ledger) assumeFree(r *reservation) {
	if r.keepsRoomForCharges() && r.chargedCalls == 0 && !r.history.charges() {
		r.change(func() { r.bound = bound{needs: r.needs, reserved: r.needs} })
		l.serve(r.accounts...)
	}
}

// noteCall is told that a call reserves for itself inside r. So r and the jobs around it need not.
func (l *Ledger) noteCall(r *reservation) {
	for ; r != nil; r = r.parent {
		if r.history != nil {
			r.history.metered = true
			l.assumeFree(r)
		}
	}
}

// noteEnd learns from an attempt whose job has returned. A failure that charged
// nothing proves nothing, as it may not have come as far as its call.
func (l *Ledger) noteEnd(r *reservation, e *Entry) {
	switch charged := sum(r.chargedCalls, e.Cost-l.rates.PerAttempt); {
	case r.history == nil:
	case charged > 0:
		r.history.noteCharge(charged)
		if !r.keepsRoomForCharges() {
			l.flagSpentBudgets(e, r.budgets, charged)
		}
	case e.Outcome != Failed && e.Outcome != Cancelled:
		r.history.freeRuns++
	}
}

// unseenCall returns what a call may have cost that an attempt with no estimate made and did not report.
func (l *Ledger) unseenCall(r *reservation) Money {
	if !l.Lists(r.entry.Model) {
		return r.history.dearest
	}
	return l.mostCharged(&Entry{Parent: r.entry.Serial, Model: r.entry.Model}, openCallTo(r.entry.Model), true)
}

// ExpectCharge says that the job of a running attempt has returned after an interruption, and has
// reported nothing. It may have left a call behind, which it charges later. So if the attempt has no
// estimate to stand for that call, its room is kept for a minute. If no charge has come by then, the
// call counts as one whose usage was not reported.
func (l *Ledger) ExpectCharge(serial int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.reservations[serial]
	if r == nil || !r.keepsRoomForCharges() || l.expected[serial] != nil {
		return
	}
	if r.history.neverLate {
		l.countUnseenCall(r)
		return
	}
	kept := &reservation{entry: r.entry, history: r.history, budgets: r.budgets, bound: r.bound}
	kept.entry.Cost = 0
	kept.accounts = l.openAccounts(&kept.entry, kept.budgets)
	kept.decide(granted)
	kept.timer = time.AfterFunc(lateChargeTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.expected[serial] == kept {
			kept.history.neverLate = !kept.history.wasLate
			l.countUnseenCall(kept)
			l.stopExpecting(kept)
		}
	})
	if l.expected == nil {
		l.expected = map[int64]*reservation{}
	}
	l.expected[serial] = kept
}

// countUnseenCall settles an entry that has no cost, but that r's limits count.
func (l *Ledger) countUnseenCall(r *reservation) {
	of := &r.entry
	call := Entry{
		Parent: of.Serial, ID: of.ID, Attempt: 1, Task: of.Task, Agent: of.Agent, Model: of.Model, Labels: of.Labels,
		Outcome: Cancelled, Call: true, Estimated: true, Unreported: l.unseenCall(r),
	}
	if call.Unreported == 0 {
		return // it may have made none; its attempt counts as unmetered
	}
	l.openEntry(&call)
	_ = l.settle(&call) // it has no figure that can be wrong
	l.addToBudgets(r.budgets, &call, nil)
	l.checkCounted(&call, r.accounts, true)
}

func (l *Ledger) stopExpecting(kept *reservation) {
	delete(l.expected, kept.entry.Serial)
	kept.timer.Stop()
	kept.decide(released)
	l.serve(kept.accounts...)
	l.closeAccounts(kept.accounts)
}

// noteCharge learns from a call that was charged by hand, and takes it from its attempt's reservation.
func (l *Ledger) noteCharge(call *Entry) {
	if parent := l.reservations[call.Parent]; parent != nil {
		parent.chargedCalls = sum(parent.chargedCalls, call.Cost)
		if parent.history == nil {
			left := parent.reserved - parent.exposure().spent // a billed estimate is about to be dropped
			parent.change(func() { parent.reserved -= min(call.Cost, max(0, left)) })
		}
	}
	if kept := l.expected[call.Parent]; kept != nil {
		kept.history.noteCharge(call.Cost)
		kept.history.wasLate = true
		l.stopExpecting(kept)
	}
}
