package runners

// These are the tracker and the attempt that the built-in loops use, with only
// the methods that a runner needs. Each wrapper is inlined, so a runner from
// another package pays nothing for it.

import (
	"iter"
	"time"

	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// BufferSize is the size of a buffer to read replies into.
const BufferSize = exchange.BufferSize

// A Tracker applies a scenario's rules for a runner that only waits. It does
// not allocate, and is safe for concurrent use. There are two ways to use one.
//
// An event loop repeats while [Tracker.Running]: it writes the request of each
// [Tracker.Next] attempt, waits for at most [Tracker.Timeout], and passes what it
// reads to [Tracker.Received]. Abandoning an attempt takes no action, since the
// tracker ignores its late reply.
//
// A pool ranges over [Tracker.Attempts], and has a worker call
// [Attempt.Exchange] for each.
type Tracker tracker.Tracker

func (t *Tracker) inner() *tracker.Tracker { return (*tracker.Tracker)(t) }

// Running acts on timeouts and on what has ended, and reports whether any task
// remains.
func (t *Tracker) Running() bool { return t.inner().Running() }

// Next returns an attempt to start now, or nil. It is billed from here on.
func (t *Tracker) Next() *Attempt { return (*Attempt)(t.inner().Next()) }

// Timeout returns how long the loop may wait for a reply; -1 means for ever. Nothing
// need be due by then: a long wait comes in legs, since the kernel would end it late.
func (t *Tracker) Timeout() time.Duration { return t.inner().Timeout() }

// Waiting reports whether a reply is expected on the socket with that index.
// Only the loop's own goroutine may call it.
func (t *Tracker) Waiting(socket int) bool { return t.inner().Waiting(socket) }

// Received takes what one read of the socket with that index returned.
func (t *Tracker) Received(socket int, data []byte) { t.inner().Received(socket, data) }

// Attempts yields each attempt when it may start, waiting in between. It ends
// once no more can follow, which may be before the last ones have finished.
func (t *Tracker) Attempts() iter.Seq[*Attempt] {
	return func(yield func(*Attempt) bool) {
		for {
			a := t.inner().Await()
			if a == nil || !yield((*Attempt)(a)) {
				return
			}
		}
	}
}

// An Attempt is one exchange that a runner is to make.
type Attempt tracker.Attempt

func (a *Attempt) inner() *tracker.Attempt { return (*tracker.Attempt)(a) }

// Socket returns the index of the attempt's socket in [Work.Sockets].
func (a *Attempt) Socket() int { return a.inner().Socket() }

// FD returns that socket's descriptor.
func (a *Attempt) FD() int { return a.inner().FD() }

// Request returns the bytes to write, in one call, and records them as sent.
func (a *Attempt) Request() []byte { return a.inner().Request() }

// Exchange makes the attempt on Go's netpoller: it sends the request, blocks
// until the reply, a timeout or a cancel, and tells the tracker. Call it once,
// for an attempt from [Tracker.Attempts].
func (a *Attempt) Exchange() { a.inner().Exchange() }
