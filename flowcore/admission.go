package flowcore

import (
	"errors"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
	"github.com/flowbench/flowbench/ledger"
)

// Admission covers the limits that a stage shares with other stages and runs. An
// attempt gets past them before its pull, in this order:
//
//  1. a supervision slot, which the stage takes before it picks the task;
//  2. a slot of the limiter;
//  3. a reservation under the ledger's caps and the budget;
//  4. its turn under the limiter's rates.
//
// The slot comes before the reservation, so that a long line for slots ties up no money.
// A turn must be used at once, so it comes last.
//
// From 2 on the task is waiting. It counts against its stage's slots, so that it can
// start the moment it is admitted, and is otherwise still queued.

// supervision returns nil for a stage that has no review.
func (s *stageRun[In, Out]) supervision() *Supervision {
	if s.Review == nil {
		return nil
	}
	return s.Review.slots
}

func (s *stageRun[In, Out]) releaseSupervisionSlot() {
	if s.Review != nil {
		s.Review.slots.Release()
	}
}

// needsAdmission is false for most attempts, which can start at once.
func (a *attempt) needsAdmission() bool {
	return a.permit != nil || a.sched.hookJustPanicked || a.sched.reserves()
}

func (s *scheduler) reserves() bool {
	return len(s.budgets) > 0 || s.config.Ledger != nil && s.config.Ledger.Capped()
}

// tryStart starts t's attempt, refuses it, or leaves it waiting for another call.
func (t *task[In, Out]) tryStart() {
	sched := t.stage.sched
	admitted, err := t.attempt.admit()
	t.setWaiting(!admitted)
	switch {
	case admitted:
		t.start()
	case err == nil:
	case errors.Is(err, ErrBudget):
		sched.pullAgain = true
		sched.cancel(&cancellation{reason: err, graceful: true})
	default:
		sched.pullAgain = true
		t.refuse(err)
	}
}

func (t *task[In, Out]) setWaiting(waiting bool) {
	s := t.stage
	a := t.attempt
	switch {
	case waiting && !a.waiting:
		s.waiting++
	case !waiting && a.waiting:
		s.waiting--
	}
	a.waiting = waiting
}

// admit takes the steps that it can. If it reports neither true nor an error, the
// task's tryStart will be called again, or the run is about to be cancelled.
func (a *attempt) admit() (bool, error) {
	if a.sched.hookJustPanicked {
		return false, nil
	}
	if a.permit == nil {
		return a.reserve()
	}
	if !a.waiting {
		if err := a.permit.check(a.sched); err != nil {
			return false, err
		}
		a.permit.wake = a.waker()
	}
	wake := a.permit.wake
	if !a.permit.yielded && !a.permit.takeSlot(wake) {
		return false, nil
	}
	if reserved, err := a.reserve(); !reserved {
		a.permit.yieldSlot()
		return false, err
	}
	return a.permit.takeSlot(wake) && a.permit.takeTurn(wake), nil
}

func (a *attempt) reserve() (bool, error) {
	s := a.sched
	if !s.reserves() {
		return true, nil
	}
	s.postPushes() // their fees count
	wait, err := s.config.Ledger.Reserve(&a.entry, ledger.Terms{
		Budgets:   s.budgets,
		Within:    s.within,
		HoldsSlot: a.task.supervision() != nil,
		Job:       a.task.jobKind(),
	})
	if wait != nil {
		a.wakeAfter(wait)
	}
	return wait == nil && err == nil, err
}

// wakeAfter waits for the ledger, which closes the channel at the latest when the
// attempt is settled.
func (a *attempt) wakeAfter(decided <-chan struct{}) {
	s := a.sched
	// A budget is the same for all of a run's tasks, so the rest would only join the line.
	holdsUpRun := len(s.budgets) > 0
	if holdsUpRun {
		s.awaitingLedger++
	}
	wake := a.waker()
	go func() {
		if s.outer != nil {
			s.outer.AwaitCap(s.ctx, decided)
		}
		<-decided
		wake()
		if holdsUpRun {
			s.mu.Lock()
			s.awaitingLedger--
			s.scheduleAndUnlock()
		}
	}()
}

// waker returns a function that takes the lock itself, and goes on with a's admission
// unless that has been given up.
func (a *attempt) waker() func() {
	s := a.sched
	generation := a.generation.Load()
	return func() {
		s.mu.Lock()
		s.checkContext()
		if a.generation.Load() == generation && a.waiting {
			a.task.tryStart()
		}
		s.scheduleAndUnlock()
	}
}

// stopWaiting gives back what a waiting task has been granted. Its reservation goes
// when its entry is settled.
func (t *task[In, Out]) stopWaiting() {
	a := t.attempt
	t.setWaiting(false)
	a.generation.Add(1) // disarms its wakers
	t.stage.releaseSupervisionSlot()
	if a.permit != nil {
		a.permit.returnTurn()
		a.permit.release(quota.Tokens{})
	}
}

// refuse ends a task whose attempt can never be admitted. That is a failure, though
// nothing has run: a cancelled packet would leave no trace in the run's error.
func (t *task[In, Out]) refuse(err error) {
	t.stopWaiting()
	if t.rival() != nil {
		t.dropOut()
	}
	t.endUnstarted(err)
	t.leave(&StageError{Stage: t.stage.Name, Attempts: t.attempts, Err: t.afterLastError(err)})
}
