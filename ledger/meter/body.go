package meter

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/usage"
)

const (
	// drainTime is how long Close waits for the rest of a plain reply. The provider has
	// written it already, so this needs to cover only its way here.
	drainTime = 250 * time.Millisecond

	// A call ends without its error's body if that takes longer than this, or is larger.
	errorTime = 2 * time.Second
	errorSize = 64 << 10
)

var errClosedEarly = fmt.Errorf("meter: the reply was closed before its end: %w", context.Canceled)

// A replyBody is a reply's body that bills its call. It shows each read to a decoder, and ends the
// call at the first of these: the reply is complete, a read fails or meets EOF, the body is closed,
// the context ends.
//
// Usually only the caller reads. In two cases the meter needs bytes that the caller may never ask
// for, and a goroutine reads ahead: for an error, and for a plain reply that is closed early.
type replyBody struct {
	base io.ReadCloser

	mu      sync.Mutex // never held during a call of base
	changed sync.Cond
	call    *openCall // nil once it has ended, which lets go of all that was decoded
	readers int       // the caller's reads of base that are in progress
	closed  bool

	readingAhead bool
	unread       bytes.Buffer // what was read ahead, and the caller has yet to get
	aheadErr     error        // that ended the reading ahead, if one did
}

// An openCall is what a body needs only until it is billed.
type openCall struct {
	ctx         context.Context //nolint:containedctx // the request's, which covers its body
	decoder     decoder
	end         func(ledger.Reply)
	stopWatcher func() bool
}

// watchBody replaces the body of a reply with one that bills it. If there is no body, it
// ends the call and returns nil.
func watchBody(ctx context.Context, resp *http.Response, reply *usage.Reply, end func(ledger.Reply)) *replyBody {
	decoder := newDecoder(resp.Header, reply)
	if resp.Body == nil || resp.Body == http.NoBody {
		end(decoder.bill(io.EOF))
		return nil
	}
	b := &replyBody{base: resp.Body, call: &openCall{ctx: ctx, decoder: decoder, end: end}}
	b.changed.L = &b.mu
	resp.Body = b

	b.mu.Lock() // the context may have ended already
	defer b.mu.Unlock()
	b.call.stopWatcher = context.AfterFunc(ctx, b.abandon)
	return b
}

// watchError calls end with what the body of an error says, within errorTime, whether or not the
// caller reads it. An SDK that will retry may drop it unread, or read it only after its wait, and
// the limiter must hear of the refusal before then. The caller still gets each byte as it comes.
func watchError(ctx context.Context, resp *http.Response, end func(ledger.Reply)) {
	b := watchBody(ctx, resp, usage.NewErrorReply(resp.Header), end)
	if b == nil {
		return
	}
	b.readingAhead = true
	go func() {
		timeout := time.AfterFunc(errorTime, b.abandon)
		defer timeout.Stop()
		b.readAhead(errorSize)
	}()
}

// Read decodes before it returns, so a caller that has seen the end of a reply finds
// the call in the ledger.
func (b *replyBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.readingAhead && b.unread.Len() == 0 && !b.closed {
		b.changed.Wait()
	}
	switch {
	case b.closed: // Close may be draining it, and must get every byte
		return 0, http.ErrBodyReadAfterClose
	case b.unread.Len() > 0:
		return b.unread.Read(p)
	case b.aheadErr != nil:
		return 0, b.aheadErr
	}
	b.readers++
	n, err := b.readAndDecode(p)
	b.readers--
	return n, err
}

// readAndDecode reads from the base once. The lock must be held, and is released during the read.
func (b *replyBody) readAndDecode(p []byte) (n int, err error) {
	func() {
		b.mu.Unlock()
		defer b.mu.Lock() // also if the base panics, since the callers' deferred Unlock follows
		n, err = b.base.Read(p)
	}()
	if b.call != nil && (b.call.decoder.feed(p[:n]) || err != nil) {
		b.settle(err)
	}
	return n, err
}

// readAhead reads until the call has ended, and ends it after about that many bytes. A read that is
// still blocked when the call ends is interrupted when the base is closed.
func (b *replyBody) readAhead(most int) {
	chunk := make([]byte, 16<<10)
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.readingAhead {
		n, err := b.readAndDecode(chunk)
		most -= n
		if most <= 0 {
			b.settle(errClosedEarly)
		}
		if !b.closed {
			b.unread.Write(chunk[:n])
		}
		b.aheadErr = err
		b.readingAhead = b.call != nil
		b.changed.Broadcast()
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
	b.changed.Broadcast()
	call.stopWatcher()
	call.end(call.decoder.bill(cause(call.ctx, cut)))
}

// abandon ends the call on behalf of a caller who will read no more.
func (b *replyBody) abandon() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.settle(errClosedEarly)
}

// Close returns with the call in the ledger, after at most drainTime.
func (b *replyBody) Close() error {
	b.drain()
	b.abandon() // first, or a read that Close interrupts would end the call as a failure
	return b.base.Close()
}

// drain marks the body as closed, and waits for the rest of a plain reply or an error.
func (b *replyBody) drain() {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasOpen := b.call != nil && !b.closed
	b.closed = true
	b.changed.Broadcast()
	switch {
	case !wasOpen:
		return
	case b.readingAhead:
	case b.readers > 0 || b.call.decoder.reply.Streamed(): // the caller is asking that it stop at once
		return
	default:
		b.readingAhead = true
		go b.readAhead(math.MaxInt)
	}
	timeout := time.AfterFunc(drainTime, b.abandon)
	defer timeout.Stop()
	for b.call != nil {
		b.changed.Wait()
	}
}
