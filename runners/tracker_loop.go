package runners

import (
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
)

// BufferSize is the size of a buffer to read replies into.
const BufferSize = 4 * sockets.ReplySize

// Running acts on timeouts and on what has ended, and reports whether any task
// remains.
func (t *Tracker) Running() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	return t.left > 0
}

// Next returns an attempt to start now, or nil. It is billed from here on.
func (t *Tracker) Next() *Attempt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pull()
}

// Timeout returns how long the loop may wait for a reply; -1 means for ever.
func (t *Tracker) Timeout() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inFlight == 0 {
		// An interruption wakes the loop through a socket, and it may watch none.
		return min(t.timeout(), 200*time.Millisecond)
	}
	return t.timeout()
}

// Waiting reports whether a reply is expected on the socket with that index.
// Only the loop's own goroutine may call it.
func (t *Tracker) Waiting(socket int) bool { return t.work.lines[socket].waiting }

// Received takes what one read of the socket with that index returned.
func (t *Tracker) Received(socket int, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := &t.work.lines[socket]
	if !a.waiting && len(data) > 0 {
		return
	}
	if status, err := a.receive(data); err != nil {
		t.fail(err)
	} else if status != sockets.Unanswered {
		t.answered(a, status)
	}
}
