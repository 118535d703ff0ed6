package flowcore

import (
	"context"

	"github.com/flowbench/flowbench/ledger"
)

// A Job is a running attempt's link to its driver and ledger. It is valid until
// the job function returns. A later charge is still billed, in an entry of its own.
//
// Its waits may be called only by the job function itself, and return an error
// when the attempt is cancelled or times out. The other methods may be called
// from any goroutine.
type Job struct {
	// sched is not read from the attempt, which another run may be using by now.
	sched      *scheduler
	attempt    *attempt
	generation uint64

	// A copy of the attempt's names, for the calls and charges that outlast it.
	serial, packet     int64
	task, agent, model string
	labels             map[string]string
}

// newCall returns the entry of a call for the attempt, without its Parent.
func (j Job) newCall() ledger.Entry {
	return ledger.Entry{ID: j.packet, Task: j.task, Agent: j.agent, Labels: j.labels}
}

// job reads only what does not change while the job runs, and so needs no lock.
func (a *attempt) job() Job {
	e := &a.entry
	return Job{
		sched:      a.sched,
		attempt:    a,
		generation: a.generation.Load(),
		serial:     e.Serial,
		packet:     e.ID,
		task:       e.Task,
		agent:      e.Agent,
		model:      e.Model,
		labels:     e.Labels,
	}
}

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
