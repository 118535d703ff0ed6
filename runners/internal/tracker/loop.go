package tracker

import (
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/legs"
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

// Timeout returns how long the loop may wait for a reply; -1 means for ever. Nothing need be due by then.
func (t *Tracker) Timeout() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inFlight == 0 {
		return legs.First(min(t.untilDue(), longestIdleWait))
	}
	return legs.First(t.untilDue())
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
