package meter

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
)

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
