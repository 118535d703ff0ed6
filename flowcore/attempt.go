package flowcore

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// An attempt is one try at a task, from when it leaves the queue until the ledger has settled
// it. It calls the job, and after the last failure perhaps the error job.
//
// Attempts come from the run's memory, and are used again by this run and by
// later ones. A Job that outlives its call still points to one, so generation
// is never reset, and is read without any run's lock.
//
// An attempt is the same on every driver. What only one driver needs belongs in that driver.
type attempt struct {
	// generation goes up whenever a job returns, which makes its Job invalid.
	generation atomic.Uint64
	// interrupted says that cause is set, and lets the job read it unlocked.
	interrupted atomic.Bool
	inBlocking  atomic.Bool // inside Job.Blocking

	attemptState
	next *attempt // in an attemptQueue
	wait currentWait
}

// attemptState is the part of an attempt that is zeroed between uses.
type attemptState struct {
	// These do not change once the attempt is launched.
	sched   *scheduler
	task    anyTask
	retries int
	backoff time.Duration
	timeout time.Duration
	hedge   time.Duration
	trace   *trace // nil without a Tracer

	// The run's lock guards these.
	entry   ledger.Entry
	cause   error         // why the job is interrupted, if it is
	extra   *attemptExtra // nil until needed
	permit  *permit       // nil without a limiter
	calls   *callTally    // nil until one has ended, or the job has used ChargeTotal
	charged bool          // entry.Usage is no longer the estimate
	guessed bool          // its Spec had an estimate that is a guess
	waiting bool          // for admission

	// These belong to whichever goroutine executes the attempt.
	jobCalled bool
	goexited  bool    // the job called runtime.Goexit, and the engine has yet to act on it
	verdict   Verdict // of the review's gate
	err       error   // what the job or the error job returned
	failure   error   // the job's error, once the error job has taken over
}

// attemptExtra holds what only some attempts need, to keep the others small.
type attemptExtra struct {
	timer    timer     // for the timeout
	deadline time.Time // when that is due

	ctx       context.Context //nolint:containedctx // made on demand for the job
	cancelCtx context.CancelCauseFunc
}

func (a *attempt) ensureExtra() *attemptExtra {
	if a.extra == nil {
		a.extra = new(attemptExtra)
	}
	return a.extra
}

func (a *attempt) inErrorJob() bool { return a.failure != nil }

// fillSpec sets spec to what a new attempt has from its stage and its run.
func (a *attempt) fillSpec(spec *Spec) {
	*spec = Spec{
		Task:    a.entry.Task,
		Agent:   a.entry.Agent,
		Retries: a.retries,
		Backoff: a.backoff,
		Timeout: a.timeout,
		Hedge:   a.hedge,
	}
	if a.permit != nil {
		spec.Limiter = a.permit.limiter
	}
}

func (a *attempt) applySpec(spec *Spec) {
	a.entry.Task = spec.Task
	a.entry.Agent = spec.Agent
	a.entry.Model = spec.Model
	a.entry.Labels = mergeLabels(a.entry.Labels, spec.Labels)
	a.entry.Usage = spec.Estimate
	a.entry.Metered = spec.Metered
	a.entry.Estimated = !spec.Metered && spec.Estimate != ledger.Usage{}
	a.guessed = a.entry.Estimated
	a.retries = spec.Retries
	a.backoff = spec.Backoff
	a.timeout = spec.Timeout
	a.hedge = spec.Hedge
	a.setLimiter(spec.Limiter)
}

func (a *attempt) setLimiter(l *Limiter) {
	a.permit = nil
	if l != nil {
		a.permit = &permit{limiter: l, tokens: tokensOf(a.entry.Usage)}
	}
}

// execute calls the job, and the error job if it comes to that. The engine calls
// it without the lock. It returns with the lock held, so that the engine can take
// its next attempt without locking again. By then a may have been recycled.
//
// A job's runtime.Goexit cannot be stopped, and ends the goroutine. The engine
// then sees goexited and calls execute on another, where it goes on after the job.
func (a *attempt) execute(c *contender) {
	s := a.sched
	for {
		if !a.jobCalled {
			a.jobCalled = true
			a.callJob()
		}
		c.lock(s.mu)
		if a.calls != nil {
			a.closeTally()
		}
		a.generation.Add(1)
		if a.err != nil {
			s.checkContext() // the error may come from a cancel that the run has not seen yet
			a.noteRefusal()
		}
		if a.cause != nil || a.extra != nil { // else it cannot have been interrupted
			a.endInterruption()
		}
		ended := a.task.jobReturned(a)
		if ended {
			s.schedule()
			return
		}
		a.prepareErrorJob()
		s.scheduleAndUnlock()
	}
}

// callJob sets a.err to the job's error, or to its panic or Goexit. It is called
// without the lock. A job that was interrupted before its turn is not called.
func (a *attempt) callJob() {
	s := a.sched
	if a.interrupted.Load() || s.contextEnded() {
		a.err = cmp.Or(a.interruption(), s.ctx.Err())
		return
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		value := recover()
		a.err = newPanicError(value)
		a.goexited = value == nil
	}()
	a.err = a.task.callJob(a)
	returned = true
}

func (a *attempt) prepareErrorJob() {
	a.failure = a.err
	a.err = nil
	a.jobCalled = false
	// The error job's charges come on top of the failed call's bill, even if that
	// is an estimate, and its cumulative counter starts from zero.
	a.charged = true
	if a.calls != nil {
		a.calls.charges = new(chargeTally)
	}
	if a.timeout > 0 {
		a.startTimeout()
	}
}

// recycle takes an attempt that has been settled, and the error that it ended with.
func (a *attempt) recycle(err error) {
	if a.trace != nil {
		a.sched.endTrace(a.trace, &a.entry, err)
	}
	memory := a.sched.memory
	a.attemptState = attemptState{}
	memory.attempts.Put(a)
}
