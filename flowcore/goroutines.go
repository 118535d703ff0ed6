package flowcore

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/flowcore/poller"
)

// Goroutines is the driver that gives each running job a goroutine, and waits
// on Go's netpoller. Jobs run in parallel. It holds nothing, so needs no closing.
//
// In a stage with a limit or a limiter, a job's goroutine may go on to another job of that
// run. Such a job must undo what it does to its goroutine, such as locking it to its OS thread.
// For profiler labels, call pprof.Do inside the job.
type Goroutines struct{}

// Name returns "goroutines".
func (Goroutines) Name() string { return "goroutines" }

// Register returns a handle for conn, which must support deadlines.
func (Goroutines) Register(conn Conn) (*Handle, error) {
	if err := conn.SetReadDeadline(time.Time{}); err != nil {
		return nil, fmt.Errorf(
			"flowcore: waits on this connection could not be cancelled, so use Job.Blocking: %w", err)
	}
	return newHandle(conn)
}

func (Goroutines) engine() engine {
	e := new(goroutineEngine)
	e.boundWork = e.work
	return e
}

// A goroutineEngine serves one run. Its workers are goroutines that execute launched
// attempts while there are any, and then exit. One also exits after a job of a stage with
// no limit, since programs rely on that, as when a job leaves its thread locked to end it.
//
// Whenever an attempt waits for a worker, one spare is on its way. If the others block
// or compute, the spare takes the attempt and starts the next spare, and so on until each
// job has a goroutine. If jobs are short, the existing workers take them first.
type goroutineEngine struct {
	mu       sync.Mutex
	sched    *scheduler
	launched attemptQueue
	hasSpare bool // a worker has been started, and has yet to take the lock
	// boundWork is the method value e.work. It is made once, because "go e.work()"
	// would allocate it for every goroutine.
	boundWork func()
}

func (e *goroutineEngine) mutex() *sync.Mutex { return &e.mu }
func (e *goroutineEngine) detach(*scheduler)  {}
func (e *goroutineEngine) launch(a *attempt)  { e.launched.push(a) }

func (e *goroutineEngine) attach(s *scheduler) error {
	e.sched = s
	return nil
}

func (e *goroutineEngine) unlock() {
	if e.hasSpare || e.launched.len == 0 {
		e.mu.Unlock()
		return
	}
	e.hasSpare = true
	e.sched.live++ // if runs did not wait for their spares, a caller of many short ones would pile them up
	e.mu.Unlock()
	go e.boundWork()
}

// work is the body of a worker.
func (e *goroutineEngine) work() {
	var self contender
	var current *attempt
	defer func() {
		if current != nil && current.goexited {
			e.handOverAfterGoexit(current)
		}
	}()
	growStack()
	e.mu.Lock()
	e.hasSpare = false
	e.sched.live--
	if e.launched.len == 0 {
		e.sched.schedule() // the run may have been waiting only for this spare
	}
	for goesOn := true; goesOn && e.launched.len > 0; {
		current = e.launched.pop()
		goesOn = current.task.isLimited()
		e.unlock()
		current.execute(&self)
		current = nil
	}
	e.unlock()
}

// growStack sees to it that a new goroutine has 4 KiB of stack, which any job that waits needs.
// Growing costs time for each frame that has to be moved, and at the start there are next to none.
//
//go:noinline
func growStack() {
	var frame [1536]byte
	runtime.KeepAlive(&frame)
}

// handOverAfterGoexit is for a job that called runtime.Goexit, which ends this goroutine.
// Another worker finishes the attempt.
func (e *goroutineEngine) handOverAfterGoexit(a *attempt) {
	e.mu.Lock()
	a.goexited = false
	e.launch(a)
	e.unlock()
}

// A goroutineTimer adds to a time.Timer the promise not to fire after stop. Its
// function may have started already, and be waiting for the lock.
type goroutineTimer struct {
	timer   *time.Timer
	stopped bool // guarded by the run's lock
}

func (t *goroutineTimer) stop() {
	t.stopped = true
	t.timer.Stop()
}

func (e *goroutineEngine) after(d time.Duration, fire func()) timer {
	t := new(goroutineTimer)
	start := time.Now()
	t.timer = time.AfterFunc(poller.ShortenWait(d), func() {
		e.mu.Lock()
		switch rest := d - time.Since(start); {
		case t.stopped:
		case rest > 0:
			t.timer.Reset(poller.ShortenWait(rest))
		default:
			fire()
		}
		e.unlock()
	})
	return t
}

func (e *goroutineEngine) delay(j Job, d time.Duration) error {
	ctx := j.Context()
	start := time.Now()
	t := time.NewTimer(poller.ShortenWait(d))
	defer t.Stop()
	for ctx.Err() == nil {
		select {
		case <-t.C:
			rest := d - time.Since(start)
			if rest <= 0 {
				return nil
			}
			t.Reset(poller.ShortenWait(rest))
		case <-ctx.Done():
		}
	}
	// The job's context can end before the attempt is interrupted. If the run's
	// context has ended, scheduling interrupts it. Otherwise it is the timeout.
	j.sched.reschedule()
	return cmp.Or(j.attempt.interruption(), ErrTimeout)
}

func (e *goroutineEngine) blocking(call func() error) error { return call() }

// On goroutines a job simply blocks in its connection's Read or Write. To
// interrupt it, the engine moves the connection's deadline into the past.

// handleOnGoroutines is a handle's state on this driver. Jobs of any run may
// use the handle, so no run's lock can guard it.
type handleOnGoroutines struct {
	busy    [2]atomic.Bool // by direction
	closing atomic.Bool
}

// A Handle's two sides are the blockers of this driver.
type (
	readSide  Handle
	writeSide Handle
)

var longAgo = time.Unix(1, 0)

func (h *readSide) unblock()  { (*Handle)(h).setDeadline(reading, longAgo) }
func (h *writeSide) unblock() { (*Handle)(h).setDeadline(writing, longAgo) }

func (e *goroutineEngine) transfer(a *attempt, h *Handle, dir direction, p []byte) (n int, err error) {
	err = a.interruptibly(h, dir, 0, func() (err error) {
		if dir == reading {
			n, err = h.conn.Read(p)
		} else {
			n, err = h.conn.Write(p)
		}
		return err
	})
	return n, err
}

func (e *goroutineEngine) tryUntilDone(
	a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool,
) error {
	return a.interruptibly(h, dir, timeout, func() error {
		if dir == reading {
			return h.raw.Read(try)
		}
		return h.raw.Write(try)
	})
}

// interruptibly runs op on one side of h, where interrupt can reach it.
func (a *attempt) interruptibly(h *Handle, dir direction, timeout time.Duration, op func() error) error {
	if h.driver != nil {
		return errOtherDriver
	}
	wasBusy := h.busy[dir].Swap(true)
	if wasBusy {
		return errBusy
	}
	// The order matters. The timeout comes first, so that it cannot overwrite the
	// deadline of an interrupt. The cause is read last, so that an interrupt either
	// finds the handle or is seen here.
	if timeout > 0 {
		h.setDeadline(dir, time.Now().Add(timeout))
	}
	if dir == reading {
		a.wait.set((*readSide)(h))
	} else {
		a.wait.set((*writeSide)(h))
	}
	defer a.endIO(h, dir, timeout)
	if cause := a.interruption(); cause != nil {
		return cause
	}
	if err := op(); err != nil {
		return a.explainIOError(h, err)
	}
	return nil
}

// explainIOError turns the errors that flowcore itself provokes into their reasons.
func (a *attempt) explainIOError(h *Handle, err error) error {
	switch {
	case h.closing.Load():
		return ErrClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		return cmp.Or(a.interruption(), ErrTimeout)
	}
	return err
}

// endIO leaves that side of h with no deadline, ready for the next job.
func (a *attempt) endIO(h *Handle, dir direction, timeout time.Duration) {
	a.wait.set(nil) // first, so that no interrupt sets a deadline afterwards
	if timeout > 0 || a.interrupted.Load() {
		h.setDeadline(dir, time.Time{})
	}
	h.busy[dir].Store(false)
}

// setDeadline fails only on a closed connection, whose waits have ended anyway.
func (h *Handle) setDeadline(dir direction, t time.Time) {
	if dir == reading {
		_ = h.conn.SetReadDeadline(t)
	} else {
		_ = h.conn.SetWriteDeadline(t)
	}
}
