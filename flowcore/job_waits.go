package flowcore

import (
	"context"
	"errors"
	"time"
)

// Delay parks the job for d, or until it is cancelled or times out.
func (j Job) Delay(d time.Duration) error {
	if err := j.checkWait(); err != nil || d <= 0 {
		return err
	}
	return j.sched.engine.delay(j, d)
}

// Read is like io.Reader's, parking the job until there is something to read.
// After a hang-up it returns the remaining bytes, then io.EOF.
func (j Job) Read(h *Handle, p []byte) (int, error) {
	if err := j.checkWait(); err != nil || len(p) == 0 {
		return 0, err
	}
	return j.sched.engine.read(j.attempt, h, p)
}

// Write writes all of p, parking the job whenever the send buffer is full.
func (j Job) Write(h *Handle, p []byte) (int, error) {
	if err := j.checkWait(); err != nil || len(p) == 0 {
		return 0, err
	}
	return j.sched.engine.write(j.attempt, h, p)
}

// Readable is for system calls of your own. It calls try, and until that
// reports true parks the job and calls it again each time the descriptor may
// be readable. A timeout above zero ends the wait with [ErrTimeout].
//
// There is no wait without a try, because on the netpoller it would miss data
// that arrived just before it.
func (j Job) Readable(h *Handle, timeout time.Duration, try func(fd uintptr) (done bool)) error {
	if err := j.checkWait(); err != nil {
		return err
	}
	return j.sched.engine.tryUntilDone(j.attempt, h, reading, timeout, try)
}

// Writable is [Job.Readable] for writing.
func (j Job) Writable(h *Handle, timeout time.Duration, try func(fd uintptr) (done bool)) error {
	if err := j.checkWait(); err != nil {
		return err
	}
	return j.sched.engine.tryUntilDone(j.attempt, h, writing, timeout, try)
}

// Blocking makes a call that blocks by itself, such as an HTTP request, without
// stalling a [PollDriver]: there it runs on a goroutine while the job is parked.
// The call gets [Job.Context], and is waited for even after a cancel. Inside it
// the job may charge and earn, but not wait.
func (j Job) Blocking(call func(ctx context.Context) error) error {
	if err := j.checkWait(); err != nil {
		return err
	}
	ctx := j.Context()
	j.attempt.inBlocking.Store(true)
	defer j.attempt.inBlocking.Store(false)
	return j.sched.engine.blocking(func() error { return call(ctx) })
}

var errNestedWait = errors.New("flowcore: a job cannot wait inside Job.Blocking; use the context there")

// checkWait returns why the job may not begin a wait, or nil. It needs no lock.
func (j Job) checkWait() error {
	switch {
	case !j.valid():
		return ErrClosed
	case j.attempt.inBlocking.Load():
		return errNestedWait
	}
	return j.attempt.interruption()
}
