package runners

import (
	"errors"
	"iter"
	"os"
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// Attempts yields each attempt when it may start, waiting in between. It ends
// once no more can follow, which may be before the last ones have finished.
func (t *Tracker) Attempts() iter.Seq[*Attempt] {
	return func(yield func(*Attempt) bool) {
		for a := t.await(); a != nil && yield(a); {
			a = t.await()
		}
	}
}

func (t *Tracker) await() *Attempt {
	for {
		t.mu.Lock()
		t.pooled = true
		t.advance()
		if a := t.pull(); a != nil || t.mayStart == 0 {
			t.mu.Unlock()
			return a
		}
		interrupted := t.ctx.Done()
		if t.stopped {
			interrupted = nil
		} else if timeout := t.timeout(); timeout >= 0 {
			t.alarm.Reset(timeout)
		}
		t.mu.Unlock()
		select {
		case <-t.changed:
		case <-t.alarm.C:
		case <-interrupted:
		}
		t.alarm.Stop()
	}
}

// Exchange makes the attempt on Go's netpoller: it sends the request, blocks
// until the reply, a timeout or a cancel, and tells the tracker. Call it once,
// for an attempt from [Tracker.Attempts].
func (a *Attempt) Exchange() {
	t, file := a.work.tracker, a.socket.File()
	expires, atDeadline := a.expires, false
	if t.deadline > 0 && (expires == 0 || t.deadline < expires) {
		expires, atDeadline = t.deadline, true
	}
	if expires > 0 {
		_ = file.SetReadDeadline(time.Now().Add(expires - sockets.Now())) // a closed file fails the read
	}
	status, err := a.exchange(file.Write, file.Read)
	if expires > 0 {
		_ = file.SetReadDeadline(time.Time{})
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	switch k := &t.tasks[a.step]; {
	case !a.waiting:
		t.fail(wrong("it made the exchange of %q twice", a.entry.Task))
	case err == nil:
		t.answered(a, status)
	case !errors.Is(err, os.ErrDeadlineExceeded):
		t.fail(err)
		t.finish(k, ledger.Cancelled)
	case atDeadline:
		t.stop()
		t.finish(k, ledger.Cancelled)
	default:
		t.finish(k, ledger.Failed)
	}
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// PoolTracker is [Work.Tracker] for a runner that calls [Attempt.Exchange]. It
// also registers the sockets with Go's netpoller, while that is not timed.
func (w *Work) PoolTracker() (*Tracker, error) {
	for _, s := range w.sockets {
		s.File()
	}
	return w.Tracker()
}
