package flowcore

import "github.com/flowbench/flowbench/ledger"

// startReview takes a task whose job has succeeded. The attempt gives its stage's
// slot back and completes at once. It keeps its supervision slot, and is not
// settled, until the verdict says whether it has earned its value.
func (t *task[In, Out]) startReview() {
	s := t.stage
	a := t.attempt
	s.inFlight--
	a.finishCalls()
	a.emit(nil, ledger.Pop, ledger.Complete)
	switch {
	case t.packet.cause.interrupts():
		t.endReview(Undecided)
	case a.verdict != Undecided:
		s.Review.countGateVerdict(a.verdict)
		t.endReview(a.verdict)
	default:
		decision := s.Review.submit(t.out, t.reviewerDecided)
		t.ensureExtra().withdraw = decision.withdraw
	}
}

// reviewerDecided runs on the reviewer's goroutine, and takes the lock itself.
func (t *task[In, Out]) reviewerDecided(v Verdict) {
	sched := t.stage.sched // read before endReview recycles the task
	sched.mu.Lock()
	t.endReview(v)
	sched.scheduleAndUnlock()
}

// endReview settles the attempt and ends the task. Undecided means that the
// packet was cancelled.
func (t *task[In, Out]) endReview(v Verdict) {
	a := t.attempt
	a.entry.Outcome = ledger.Completed
	var err error
	switch v {
	case Undecided:
		a.entry.Outcome = ledger.Cancelled
		err = t.packet.cause
	case Rejected:
		a.entry.Rejected = true
		err = ErrRejected
	case Accepted:
	}
	t.stage.releaseSupervisionSlot()
	a.sched.post(&a.entry) // with no event: the attempt's last one was its complete
	a.recycle(err)
	t.leave(err)
}
