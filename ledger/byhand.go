package ledger

import "time"

// An attempt with no estimate may charge any amount by hand, and so has no bound. But most such
// attempts charge nothing: their calls go through a meter and reserve for themselves, or they
// call no model. Only running the job shows which. So a ledger suspects each kind of job of
// charging by hand until it has seen otherwise.

// A JobKind is the same for all attempts that do the same work. A ledger learns for each kind,
// and each model, whether those that have no estimate charge by hand.
type JobKind struct {
	Code  uintptr // the address of the job's function
	Name  string
	Owner int64 // tells apart the jobs that a library wraps in one function, under one name
	model string
}

// A habit is what has been seen of one kind of job.
type habit struct {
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

func (l *Ledger) habitOf(kind JobKind, model string) *habit {
	kind.model = model
	known := l.habits[kind]
	if known == nil {
		if l.habits == nil || len(l.habits) >= mostKinds {
			l.habits = map[JobKind]*habit{}
		}
		known = new(habit)
		l.habits[kind] = known
	}
	return known
}

// charges reports whether the kind is known to charge by hand.
func (k *habit) charges() bool { return k.dearest > 0 && k.freeRuns < freeRunsAfterACharge }

func (k *habit) noteCharge(cost Money) {
	k.dearest = max(k.dearest, cost)
	k.freeRuns = 0
}

// attemptBound returns the bound of an attempt: its estimate, or else one whole call to its model.
func (l *Ledger) attemptBound(h *hold) bound {
	e := &h.entry
	price := l.Quote(e.Model, e.Usage) // a bad figure shows when it is billed
	k := h.habit
	if k == nil || !k.charges() && (h.declaredFree || k.metered || k.freeRuns >= freeRunsAtFirst) {
		return bound{needs: price, reserved: price}
	}
	b := l.callBound(e, openCallTo(e.Model))
	b.needs = price
	if b.unbounded {
		b.reserved = price
		if b.ample > 0 {
			b.ample = max(b.ample, times(ampleCalls, k.dearest))
		}
	}
	return b
}

// openCallTo stands for a call of which only the model is known, or not even that.
func openCallTo(model string) *Call {
	return &Call{Model: model, OpenInput: true, OpenAnswers: 1, Rerouted: model == ""}
}

// isSuspected reports whether room is kept for charges by hand that h has given no estimate of.
func (h *hold) isSuspected() bool { return h.habit != nil && (h.unbounded || h.reserved > h.needs) }

// trust stops keeping that room, unless h's kind is known to charge by hand.
func (l *Ledger) trust(h *hold) {
	if h.isSuspected() && h.chargedCalls == 0 && !h.habit.charges() {
		h.change(func() { h.bound = bound{needs: h.needs, reserved: h.needs} })
		l.serve(h.accounts...)
	}
}

// noteCall is told that a call reserves for itself inside h. So h and the jobs around it need not.
func (l *Ledger) noteCall(h *hold) {
	for ; h != nil; h = h.parent {
		if h.habit != nil {
			h.habit.metered = true
			l.trust(h)
		}
	}
}

// noteEnd learns from an attempt whose job has returned. A failure that charged
// nothing proves nothing, as it may not have come as far as its call.
func (l *Ledger) noteEnd(h *hold, e *Entry) {
	switch charged := sum(h.chargedCalls, e.Cost-l.rates.PerAttempt); {
	case h.habit == nil:
	case charged > 0:
		h.habit.noteCharge(charged)
		if !h.isSuspected() {
			l.flagSpentBudgets(e, h.budgets, charged)
		}
	case e.Outcome != Failed && e.Outcome != Cancelled:
		h.habit.freeRuns++
	}
}

// unseenCall returns what a call may have cost that an attempt with no estimate made and did not report.
func (l *Ledger) unseenCall(h *hold) Money {
	if !l.Lists(h.entry.Model) {
		return h.habit.dearest
	}
	return l.mostCharged(&Entry{Parent: h.entry.Serial, Model: h.entry.Model}, openCallTo(h.entry.Model), true)
}

// ExpectCharge says that the job of a running attempt has returned after an interruption, and has
// reported nothing. It may have left a call behind, which it charges later. So if the attempt has no
// estimate to stand for that call, its room is kept for a minute. If no charge has come by then, the
// call counts as one whose usage was not reported.
func (l *Ledger) ExpectCharge(serial int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := l.holds[serial]
	if h == nil || !h.isSuspected() || l.expected[serial] != nil {
		return
	}
	if h.habit.neverLate {
		l.countUnseenCall(h)
		return
	}
	kept := &hold{entry: h.entry, habit: h.habit, budgets: h.budgets, bound: h.bound}
	kept.entry.Cost = 0
	kept.accounts = l.openAccounts(&kept.entry, kept.budgets)
	kept.decide(granted)
	kept.lapse = time.AfterFunc(lateChargeTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.expected[serial] == kept {
			kept.habit.neverLate = !kept.habit.wasLate
			l.countUnseenCall(kept)
			l.stopExpecting(kept)
		}
	})
	if l.expected == nil {
		l.expected = map[int64]*hold{}
	}
	l.expected[serial] = kept
}

// countUnseenCall settles an entry that has no cost, but that h's limits count.
func (l *Ledger) countUnseenCall(h *hold) {
	of := &h.entry
	call := Entry{
		Parent: of.Serial, ID: of.ID, Attempt: 1, Task: of.Task, Agent: of.Agent, Model: of.Model, Labels: of.Labels,
		Outcome: Cancelled, Call: true, Estimated: true, Unreported: l.unseenCall(h),
	}
	if call.Unreported == 0 {
		return // it may have made none; its attempt counts as unmetered
	}
	l.openEntry(&call)
	_ = l.settle(&call) // it has no figure that can be wrong
	l.addToBudgets(h.budgets, &call, nil)
	l.checkCounted(&call, h.accounts, true)
}

func (l *Ledger) stopExpecting(kept *hold) {
	delete(l.expected, kept.entry.Serial)
	kept.lapse.Stop()
	kept.decide(released)
	l.serve(kept.accounts...)
	l.closeAccounts(kept.accounts)
}

// noteCharge learns from a call that was charged by hand, and takes it from its attempt's reservation.
func (l *Ledger) noteCharge(call *Entry) {
	if parent := l.holds[call.Parent]; parent != nil {
		parent.chargedCalls = sum(parent.chargedCalls, call.Cost)
		if parent.habit == nil {
			left := parent.reserved - parent.exposure().spent // a billed estimate is about to be dropped
			parent.change(func() { parent.reserved -= min(call.Cost, max(0, left)) })
		}
	}
	if kept := l.expected[call.Parent]; kept != nil {
		kept.habit.noteCharge(call.Cost)
		kept.habit.wasLate = true
		l.stopExpecting(kept)
	}
}
