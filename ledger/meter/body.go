package meter

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/wire"
)

// drainTime is how long Close waits for the rest of a plain reply. The provider has
// written it already, so this needs to cover only its way here.
const drainTime = 250 * time.Millisecond

var errClosedEarly = fmt.Errorf("meter: the reply was closed before its end: %w", context.Canceled)

// A replyBody shows each read to a decoder, and ends the call at the first of these: the
// reply is complete, a read fails or meets EOF, the body is closed, the context ends.
type replyBody struct {
	base io.ReadCloser

	mu      sync.Mutex // never held during a call of base
	call    *openCall  // nil once it has ended, which lets go of all that was decoded
	readers int        // calls of Read in progress
	closed  bool
}

// An openCall is what a body needs only until it is billed.
type openCall struct {
	ctx         context.Context //nolint:containedctx // the request's, which covers its body
	decoder     decoder
	end         func(ledger.Reply)
	stopWatcher func() bool
}

// watchBody replaces the body of a reply with one that bills it, unless there is none.
func watchBody(ctx context.Context, resp *http.Response, request *wire.Request, end func(ledger.Reply)) {
	decoder := newDecoder(resp.Header, request)
	if resp.Body == nil || resp.Body == http.NoBody {
		end(decoder.bill(io.EOF))
		return
	}
	b := &replyBody{base: resp.Body, call: &openCall{ctx: ctx, decoder: decoder, end: end}}
	resp.Body = b

	b.mu.Lock() // the context may have ended already
	defer b.mu.Unlock()
	b.call.stopWatcher = context.AfterFunc(ctx, b.abandon)
}

// Read decodes before it returns, so a caller that has seen the end of a reply finds
// the call in the ledger.
func (b *replyBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	if b.closed { // Close may be draining it, and must get every byte
		b.mu.Unlock()
		return 0, http.ErrBodyReadAfterClose
	}
	b.readers++
	b.mu.Unlock()

	n, err := b.base.Read(p)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.readers--
	b.decode(p[:n], err)
	return n, err
}

// decode takes the result of one read. The lock must be held.
func (b *replyBody) decode(chunk []byte, err error) {
	if b.call == nil {
		return
	}
	over := b.call.decoder.feed(chunk)
	if over || err != nil {
		b.settle(err)
	}
}

// settle ends the call if it is open. The lock must be held, so that whoever loses the
// race to end it still returns only when it is in the ledger.
func (b *replyBody) settle(cut error) {
	call := b.call
	if call == nil {
		return
	}
	b.call = nil
	call.stopWatcher()
	call.end(call.decoder.bill(cause(call.ctx, cut)))
}

// abandon ends the call on behalf of a caller who will read no more.
func (b *replyBody) abandon() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settle(errClosedEarly)
}

func (b *replyBody) isSettled() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.call == nil
}

// Close returns with the call in the ledger.
func (b *replyBody) Close() error {
	b.mu.Lock()
	// To close a stream, or during a read, is to ask that it stop at once.
	worthDraining := b.call != nil && !b.closed && b.readers == 0 && !b.call.decoder.streamed()
	b.closed = true
	b.mu.Unlock()

	if worthDraining {
		b.drain()
	}
	b.abandon() // first, or a read that Close interrupts would end the call as a failure
	return b.base.Close()
}

// drain reads on to a plain reply's usage, for at most drainTime. A read that is still
// blocked then is interrupted when the base is closed.
func (b *replyBody) drain() {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		buffer := make([]byte, 16<<10)
		for open := true; open; {
			n, err := b.base.Read(buffer)
			b.mu.Lock()
			b.decode(buffer[:n], err)
			open = b.call != nil
			b.mu.Unlock()
		}
	}()
	awaitDrain(drained)
}

// awaitDrain waits for at most drainTime.
func awaitDrain(drained <-chan struct{}) {
	timeout := time.NewTimer(drainTime)
	defer timeout.Stop()
	select {
	case <-drained:
	case <-timeout.C:
	}
}
