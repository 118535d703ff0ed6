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
	payer
}

// A payer is a copy of an attempt's names, for the calls and charges that outlast it.
type payer struct {
	serial, packet     int64
	task, agent, model string
	labels             *map[string]string // nil if there are none; a pointer, so that a Job is comparable
}

// newCall returns the entry of a call for the attempt, without its Parent.
func (p *payer) newCall() ledger.Entry {
	e := ledger.Entry{ID: p.packet, Task: p.task, Agent: p.agent}
	if p.labels != nil {
		e.Labels = *p.labels
	}
	return e
}

// job reads only what does not change while the job runs, and so needs no lock.
func (a *attempt) job() Job {
	e := &a.entry
	return Job{
		sched:      a.sched,
		attempt:    a,
		generation: a.generation.Load(),
		payer:      payer{serial: e.Serial, packet: e.ID, task: e.Task, agent: e.Agent, model: e.Model, labels: a.labels},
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
