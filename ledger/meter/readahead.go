package meter

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/wire"
)

// A call ends without its error's body if that takes longer than this, or is larger.
const (
	errorTime = 2 * time.Second
	errorSize = 64 << 10
)

// An aheadBody is the body of an error, which the meter reads whether or not the caller
// does. An SDK that will retry may drop it unread, or read it only after its wait, and
// the limiter must hear of the refusal before then. The caller gets each byte as it comes.
type aheadBody struct {
	base *replyBody
	done chan struct{} // closed when the meter has stopped reading

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	err     error // that ended the meter's reading, if one did
	stopped bool
	closed  bool
}

// readAhead calls end with what the body of an error says, within errorTime.
func readAhead(ctx context.Context, resp *http.Response, end func(ledger.Reply)) {
	watchBody(ctx, resp, wire.ErrorRequest(), end)
	base, isWatched := resp.Body.(*replyBody)
	if !isWatched {
		return
	}
	b := &aheadBody{base: base, done: make(chan struct{})}
	b.changed.L = &b.mu
	resp.Body = b
	go b.fill()
}

func (b *aheadBody) fill() {
	defer close(b.done)
	timeout := time.AfterFunc(errorTime, b.base.abandon)
	defer timeout.Stop()

	chunk := make([]byte, 4<<10)
	for size, stop := 0, false; !stop; {
		n, err := b.base.Read(chunk)
		if size += n; size >= errorSize {
			b.base.abandon()
		}
		stop = b.base.isSettled()

		b.mu.Lock()
		b.unread.Write(chunk[:n])
		b.err, b.stopped = err, stop
		b.changed.Broadcast()
		b.mu.Unlock()
	}
}

// Read gives what the meter has read, and then the rest.
func (b *aheadBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	for b.unread.Len() == 0 && !b.stopped && !b.closed {
		b.changed.Wait()
	}
	if !b.closed && b.unread.Len() == 0 && b.err == nil {
		b.mu.Unlock()
		return b.base.Read(p)
	}
	defer b.mu.Unlock()
	switch {
	case b.closed:
		return 0, http.ErrBodyReadAfterClose
	case b.unread.Len() > 0:
		return b.unread.Read(p)
	}
	return 0, b.err
}

// Close returns with the call in the ledger, after at most drainTime.
func (b *aheadBody) Close() error {
	b.mu.Lock()
	b.closed = true
	b.changed.Broadcast()
	b.mu.Unlock()

	if !b.base.isSettled() {
		awaitDrain(b.done)
	}
	b.base.abandon()
	return b.base.Close()
}
