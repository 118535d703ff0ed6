package flowcore

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// Goroutines is the driver that gives each running job a goroutine, and waits
// on Go's netpoller. Jobs run in parallel. It holds nothing, so needs no closing.
type Goroutines struct{}

// Name returns "goroutines".
func (Goroutines) Name() string { return "goroutines" }

// Register returns a handle for conn, which must support deadlines.
func (Goroutines) Register(conn Conn) (*Handle, error) {
	if err := conn.SetReadDeadline(time.Time{}); err != nil {
		return nil, fmt.Errorf("flowcore: waits on this connection could not be cancelled, so use Job.Blocking: %w", err)
	}
	return newHandle(conn)
}

func (Goroutines) engine() engine { return new(goEngine) }

// onGoroutine is an attempt's state on this driver.
type onGoroutine struct {
	start func() // work, bound once so that starting a goroutine allocates nothing

	ioMu  sync.Mutex // so that reads and writes stay off the run's lock
	io    *Handle
	ioDir direction
}

type handleOnGoroutine struct {
	busy    [2]atomic.Bool
	closing atomic.Bool
}

type goEngine struct {
	mu       sync.Mutex
	launched attemptQueue
}

func (e *goEngine) mutex() *sync.Mutex { return &e.mu }
func (e *goEngine) attach(*run) error  { return nil }
func (e *goEngine) detach(*run)        {}
func (e *goEngine) launch(a *attempt)  { e.launched.push(a) }

func (e *goEngine) unlock() {
	if e.launched.head == nil {
		e.mu.Unlock()
		return
	}
	first := e.launched.head
	e.launched = attemptQueue{}
	e.mu.Unlock()
	first.spawn()
}

func (a *attempt) spawn() {
	if a.start == nil {
		a.start = a.work
	}
	go a.start()
}

// work executes a, and then any attempt that takes over the slot.
func (a *attempt) work() {
	// Attempts launched together start each other in a chain. That keeps them in
	// order, and lets each begin on the stack of one that has just ended.
	if next := a.next; next != nil {
		a.next = nil
		next.spawn()
	}
	e, _ := a.run.engine.(*goEngine)
	defer func() {
		if a != nil && a.exited {
			a.exited = false
			go a.work()
		}
	}()
	for a != nil {
		a.execute()
		a = e.launched.pop()
		e.unlock()
	}
}

type goTimer struct {
	timer   *time.Timer
	stopped bool
}

func (t *goTimer) stop() {
	t.stopped = true
	t.timer.Stop()
}

func (e *goEngine) after(d time.Duration, fire func()) timer {
	t := new(goTimer)
	t.timer = time.AfterFunc(d, func() {
		e.mu.Lock()
		if !t.stopped {
			fire()
		}
		e.unlock()
	})
	return t
}

func (e *goEngine) interrupt(a *attempt) {
	a.ioMu.Lock()
	if a.io != nil {
		a.io.setDeadline(a.ioDir, time.Unix(1, 0))
	}
	a.ioMu.Unlock()
}

func (e *goEngine) delay(j Job, d time.Duration) error {
	ctx, t := j.Context(), time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
		return nil
	case <-ctx.Done():
		j.r.kick() // the run may not have heard of its context's end yet
		return cmp.Or(j.a.interruption(), ErrTimeout)
	}
}

func (e *goEngine) offload(_ *attempt, call func() error) error { return call() }

func (e *goEngine) transfer(a *attempt, h *Handle, dir direction, p []byte) (n int, err error) {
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

func (e *goEngine) retry(a *attempt, h *Handle, dir direction, timeout time.Duration, try func(uintptr) bool) error {
	return a.interruptibly(h, dir, timeout, func() error {
		if dir == reading {
			return h.raw.Read(try)
		}
		return h.raw.Write(try)
	})
}

// interruptibly runs op where interrupt can reach it, by the connection's deadline.
func (a *attempt) interruptibly(h *Handle, dir direction, timeout time.Duration, op func() error) error {
	if h.driver != nil {
		return errOtherDriver
	}
	if h.busy[dir].Swap(true) {
		return errBusy
	}
	if timeout > 0 {
		h.setDeadline(dir, time.Now().Add(timeout))
	}
	a.watch(h, dir)
	defer func() {
		a.watch(nil, dir)
		if timeout > 0 || a.interrupted.Load() {
			h.setDeadline(dir, time.Time{})
		}
		h.busy[dir].Store(false)
	}()
	if cause := a.interruption(); cause != nil {
		return cause
	}
	switch err := op(); {
	case err == nil:
		return nil
	case h.closing.Load():
		return ErrClosed
	case errors.Is(err, os.ErrDeadlineExceeded):
		return cmp.Or(a.interruption(), ErrTimeout)
	default:
		return err
	}
}

func (a *attempt) watch(h *Handle, dir direction) {
	a.ioMu.Lock()
	a.io, a.ioDir = h, dir
	a.ioMu.Unlock()
}

// setDeadline fails only on a closed connection, whose waits have ended anyway.
func (h *Handle) setDeadline(dir direction, t time.Time) {
	if dir == reading {
		_ = h.conn.SetReadDeadline(t)
	} else {
		_ = h.conn.SetWriteDeadline(t)
	}
}
