package tracker

import (
	"errors"
	"iter"
	"os"
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore/poller"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
)

// longestIdleWait bounds a wait with no attempt in flight. An interruption
// wakes a loop through its sockets, and such a loop may be watching none.
const longestIdleWait = 200 * time.Millisecond

// Running acts on timeouts and on what has ended, and reports whether any task
// remains.
func (t *Tracker) Running() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	return t.unfinished > 0
}

// Next returns an attempt to start now, or nil. It is billed from here on.
func (t *Tracker) Next() *Attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pull()
}

// Timeout returns how long the loop may wait for a reply; -1 means for ever. Nothing need be
// due by then: a long wait stops a little short, since the kernel would end it late.
func (t *Tracker) Timeout() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inFlight == 0 {
		return poller.ShortenWait(min(t.untilDue(), longestIdleWait))
	}
	return poller.ShortenWait(t.untilDue())
}

// Waiting reports whether a reply is expected on the socket with that index.
// It takes no lock, so only the loop's own goroutine may call it.
func (t *Tracker) Waiting(socket int) bool { return t.attempts[socket].waiting }

// Received takes what one read of the socket with that index returned.
func (t *Tracker) Received(socket int, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(data) == 0 { // it counts even on a socket that no attempt is using
		t.fail(exchange.ErrHangUp)
		return
	}
	a := &t.attempts[socket]
	if !a.waiting {
		return // a late reply to an abandoned attempt
	}
	status, err := a.exchange.Receive(data)
	if err != nil {
		t.fail(err)
	} else if status != sockets.Unanswered {
		t.answered(a, status)
	}
}

// UseNetpoller registers the sockets with Go's netpoller, so that a pool's
// first run does not pay for that. An event loop leaves them unregistered.
func UseNetpoller(t *Tracker) {
	for _, socket := range t.Sockets() {
		socket.File()
	}
}

// Attempts yields each attempt when it may start, waiting in between. It ends
// once no more can follow, which may be before the last ones have finished.
func (t *Tracker) Attempts() iter.Seq[*Attempt] {
	return func(yield func(*Attempt) bool) {
		for {
			a := t.Await()
			if a == nil || !yield(a) {
				return
			}
		}
	}
}

// Await blocks until an attempt may start, and returns it. It returns nil once
// no more can follow, which may be before the last ones have finished.
func (t *Tracker) Await() *Attempt {
	for {
		t.mu.Lock()
		t.pooled = true
		t.advance()
		a := t.pull()
		if a != nil || t.startable == 0 {
			t.mu.Unlock()
			return a
		}
		// Once stopped, only the workers' attempts are left to wait for.
		var interrupted <-chan struct{}
		if !t.stopped {
			interrupted = t.ctx.Done()
			t.setAlarm()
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

func (t *Tracker) setAlarm() {
	if wait := t.untilDue(); wait >= 0 {
		t.alarm.Reset(poller.ShortenWait(wait))
	}
}

// Exchange makes the attempt on Go's netpoller: it sends the request, blocks
// until the reply, a timeout or a cancel, and tells the tracker. Call it once,
// for an attempt from [Tracker.Await].
func (a *Attempt) Exchange() {
	file := a.exchange.Socket.File()
	giveUp := a.expires
	if a.endsAtDeadline() {
		giveUp = a.tracker.deadline
	}
	status, err := a.exchange.RoundTrip(file.Write, func(p []byte) (int, error) { return readUntil(file, p, giveUp) })

	t := a.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	t.exchanged(a, status, err)
	select {
	case t.changed <- struct{}{}:
	default: // Await has a wake-up coming already
	}
}

// readUntil reads, and at giveUp returns os.ErrDeadlineExceeded. With 0 it never does.
func readUntil(file *os.File, p []byte, giveUp time.Duration) (int, error) {
	if giveUp == 0 {
		return file.Read(p)
	}
	// Setting a deadline fails only on a closed file, which fails the read too.
	defer func() { _ = file.SetReadDeadline(time.Time{}) }()
	for {
		left := giveUp - sockets.Now() // first, so that a pause between the two clocks cannot make it early
		part := poller.ShortenWait(left)
		_ = file.SetReadDeadline(time.Now().Add(part))
		n, err := file.Read(p)
		if part == left || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
}

// endsAtDeadline reports whether the run's deadline comes before the attempt's timeout.
func (a *Attempt) endsAtDeadline() bool {
	deadline := a.tracker.deadline
	return deadline > 0 && (a.expires == 0 || deadline < a.expires)
}

// exchanged finishes an attempt by the result of its round trip.
func (t *Tracker) exchanged(a *Attempt, status sockets.Status, err error) {
	switch {
	case !a.waiting:
		t.fail(audit.Wrong("it made the exchange of %q twice", a.entry.Task))
	case err == nil:
		t.answered(a, status)
	case !errors.Is(err, os.ErrDeadlineExceeded):
		t.fail(err)
		t.finish(a, ledger.Cancelled)
	case a.endsAtDeadline():
		t.stop()
		t.finish(a, ledger.Cancelled)
	default: // it has timed out
		t.finish(a, ledger.Failed)
	}
}
