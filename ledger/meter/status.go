package meter

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

const (
	statusOverloaded = 529 // Anthropic's
	// maxRetryAfter is the longest period that providers set a quota for.
	maxRetryAfter = 24 * time.Hour
)

// A redirect is neither a success nor a failure. The request that follows it is the call.
var errRedirected = fmt.Errorf("meter: the request was redirected: %w", context.Canceled)

// statusReply returns the bill for a reply that is not 2xx, which is nothing.
func statusReply(resp *http.Response) ledger.Reply {
	if resp.StatusCode/100 == 3 && resp.Header.Get("Location") != "" {
		return ledger.Reply{Err: errRedirected}
	}
	reply := ledger.Reply{Err: fmt.Errorf("meter: the provider answered with status %d", resp.StatusCode)}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, statusOverloaded:
		reply.Refused = true
		reply.RetryAfter = retryAfter(resp.Header)
	}
	return reply
}

// retryAfter returns 0 if the headers ask for no wait that makes sense.
func retryAfter(header http.Header) time.Duration {
	if wait := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); wait > 0 {
		return wait
	}
	text := header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(date), 0), maxRetryAfter)
	}
	return parseWait(text, time.Second)
}

// parseWait clamps before it converts, since a float that is too large has no defined integer.
func parseWait(text string, unit time.Duration) time.Duration {
	units, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(units) || math.IsInf(units, 0) || units < 0 {
		return 0
	}
	return time.Duration(min(units*float64(unit), float64(maxRetryAfter)))
}
