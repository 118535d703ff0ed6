package meter

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/usage"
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
	watchError(ctx, resp, func(body ledger.Reply) {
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
		return min(max(time.Until(date), 0), usage.MaxWait)
	}
	return parseWait(text, time.Second)
}

// parseWait clamps before it converts, since a float that is too large has no defined integer.
func parseWait(text string, unit time.Duration) time.Duration {
	units, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(units) || math.IsInf(units, 0) || units < 0 {
		return 0
	}
	return time.Duration(min(units*float64(unit), float64(usage.MaxWait)))
}

// unanswered returns the bill for a request that was sent and got no reply.
func unanswered(request *usage.Request, err error) ledger.Reply {
	if request == nil {
		return ledger.Reply{Unmetered: true, Err: err}
	}
	return request.Unanswered(err)
}

// A sendTrace tells whether a request that failed can have reached the provider. The
// error alone may not: a timeout looks the same during the dial as after it.
type sendTrace struct {
	hooks     httptrace.ClientTrace
	traced    atomic.Bool // the transport is one that would report a connection
	connected atomic.Bool
}

func newSendTrace(base http.RoundTripper) *sendTrace {
	s := &sendTrace{}
	_, isStandard := base.(*http.Transport) // it refuses a bad URL or header before any hook
	s.traced.Store(isStandard)
	s.hooks.GetConn = func(string) { s.traced.Store(true) }
	s.hooks.GotConn = func(httptrace.GotConnInfo) { s.connected.Store(true) }
	return s
}

// neverSent reports whether it is certain that nothing was sent.
func (s *sendTrace) neverSent(err error) bool {
	if s.connected.Load() {
		return false
	}
	if s.traced.Load() {
		return true
	}
	op, isOp := errors.AsType[*net.OpError](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	isDial := isOp && (op.Op == "dial" || op.Op == "proxyconnect")
	isCap := errors.Is(err, ledger.ErrCap) || errors.Is(err, ledger.ErrBudget) // another ledger's, further in
	return isDial || isDNS || isCertificate || isCap
}
