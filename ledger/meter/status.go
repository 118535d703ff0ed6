package meter

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/wire"
)

const (
	statusProxyTimeout = 524 // Cloudflare's
	statusOverloaded   = 529 // Anthropic's
)

// A redirect is neither a success nor a failure. The request that follows it is the call.
var errRedirected = fmt.Errorf("meter: the request was redirected: %w", context.Canceled)

var errNoCredit = errors.New("meter: the provider answered with status 429, since the account has no credit")

// endByStatus ends a call whose status is not 2xx. That is at once, except for a 429: only
// its body tells a rate limit from an account with no credit, and has Gemini's wait.
func endByStatus(ctx context.Context, resp *http.Response, end func(ledger.Reply)) {
	reply := statusReply(resp)
	if resp.StatusCode != http.StatusTooManyRequests {
		end(reply)
		return
	}
	readAhead(ctx, resp, func(body ledger.Reply) {
		if body.Permanent {
			end(ledger.Reply{Err: errNoCredit, Permanent: true})
			return
		}
		reply.RetryAfter = max(reply.RetryAfter, body.RetryAfter)
		end(reply)
	})
}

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
		return min(max(time.Until(date), 0), wire.MaxWait)
	}
	return parseWait(text, time.Second)
}

// parseWait clamps before it converts, since a float that is too large has no defined integer.
func parseWait(text string, unit time.Duration) time.Duration {
	units, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(units) || math.IsInf(units, 0) || units < 0 {
		return 0
	}
	return time.Duration(min(units*float64(unit), float64(wire.MaxWait)))
}
