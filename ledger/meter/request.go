package meter

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/flowbench/flowbench/ledger"
)

type mostKey struct{}

// WithMost states the most that each call made with the returned context can use, where
// its request sets no bound. A cap then reserves that much, and need not reserve the
// model's whole window or run such calls one at a time.
//
// InputTokens bounds input that the provider stores, OutputTokens bounds answers that
// have no limit, and both together bound a call in which the provider runs tools.
// Searches raises the number of searches that are reserved. A bound that the request
// itself has is kept.
//
// The provider is not told of it. If a call uses more, it is billed in full and can
// pass the cap.
func WithMost(ctx context.Context, most ledger.Usage) context.Context {
	return context.WithValue(ctx, mostKey{}, most)
}

// withStatedMost fills in the bounds that call lacks from those in ctx.
func withStatedMost(ctx context.Context, call ledger.Call) ledger.Call {
	stated, ok := ctx.Value(mostKey{}).(ledger.Usage)
	if !ok {
		return call
	}
	most := &call.Most
	if stated.InputTokens > 0 && (call.OpenInput || call.Unbounded) {
		call.OpenInput = false
		most.InputTokens = stated.InputTokens
		if most.CacheWrite1hTokens > 0 {
			most.CacheWriteTokens, most.CacheWrite1hTokens = stated.InputTokens, stated.InputTokens
		}
	}
	if stated.OutputTokens > 0 && (call.OpenAnswers > 0 || call.Unbounded) {
		call.OpenAnswers = 0
		most.OutputTokens = stated.OutputTokens
	}
	if call.Unbounded {
		most.Searches = max(most.Searches, stated.Searches)
		call.Unbounded = stated.InputTokens <= 0 || stated.OutputTokens <= 0
	}
	return call
}

// maxPresize is how far a request's ContentLength is believed before its bytes come.
const maxPresize = 32 << 20

func hasBody(req *http.Request) bool { return req.Body != nil && req.Body != http.NoBody }

// readRequestBody reads and closes the body, since a cap must know the whole request
// before any of it is sent. GetBody would save the copy, but some clients' GetBody
// rewinds the very reader that Body is.
func readRequestBody(req *http.Request) ([]byte, error) {
	if !hasBody(req) {
		return nil, nil
	}
	ctx := req.Context()
	closeBody := func() { _ = req.Body.Close() } // the bytes are in hand, or the read has failed
	if req.GetBody == nil && ctx.Done() != nil {
		// It may be a pipe, which nothing but Close interrupts.
		closeBody = sync.OnceFunc(closeBody)
		stop := context.AfterFunc(ctx, closeBody)
		defer stop()
	}
	defer closeBody()

	var content bytes.Buffer
	content.Grow(int(min(max(req.ContentLength, 0), maxPresize)) + bytes.MinRead)
	if _, err := content.ReadFrom(req.Body); err != nil {
		return nil, fmt.Errorf("meter: reading the request's body: %w", cause(ctx, err))
	}
	return content.Bytes(), nil
}

// A requestBody lets go of its bytes once they are sent. A bytes.Reader would keep
// them for as long as the reply streams.
type requestBody struct {
	mu     sync.Mutex // a transport may close it during a read
	rest   []byte
	closed bool
}

// Read gives EOF with the last bytes, since a transport that knows the length may not ask again.
func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	if len(b.rest) == 0 {
		b.rest = nil
		return n, io.EOF
	}
	return n, nil
}

func (b *requestBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rest = nil
	b.closed = true
	return nil
}

// retryCount reads the header in which OpenAI's and Anthropic's SDKs number their retries.
func retryCount(header http.Header) int {
	text := header.Get("X-Stainless-Retry-Count")
	if text == "" { // spares the error's allocation
		return 0
	}
	count, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(count)
}
