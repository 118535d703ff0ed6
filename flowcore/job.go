package flowcore

import "context"

// A Job is a running attempt's link to its driver and ledger. It is valid until
// the job function returns. A later charge is not billed, and shows in the ledger's Err.
//
// Its waits may be called only by the job function itself, and return an error
// when the attempt is cancelled or times out. The other methods may be called
// from any goroutine.
type Job struct {
	// sched is not read from the attempt, which another run may be using by now.
	sched      *scheduler
	attempt    *attempt
	generation uint64
}

func (a *attempt) job() Job { return Job{sched: a.sched, attempt: a, generation: a.generation.Load()} }

// valid reports whether the job function is still running. Only then may any
// other field of the attempt be touched.
func (j Job) valid() bool { return j.attempt.generation.Load() == j.generation }

// Context returns a context that ends with the attempt: on a cancel, at the
// timeout, or when the job returns. It is only made if asked for. Calls through
// package meter that are made with it are billed to this attempt.
func (j Job) Context() context.Context {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if !j.valid() {
		ctx, cancel := context.WithCancelCause(j.sched.ctx)
		cancel(ErrClosed)
		return ctx
	}
	return j.attempt.context()
}

// Attempt returns the number of this attempt, counted from 1. It returns 0 once
// the job function has returned.
func (j Job) Attempt() int {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if !j.valid() {
		return 0
	}
	return j.attempt.entry.Attempt
}
