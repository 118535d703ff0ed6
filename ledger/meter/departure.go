package meter

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/flowbench/flowbench/ledger"
)

// A departure tells whether a request that failed can have reached the provider. The
// error alone may not: a timeout looks the same during the dial as after it.
type departure struct {
	trace     httptrace.ClientTrace
	traced    atomic.Bool // the transport is one that would report a connection
	connected atomic.Bool
}

func newDeparture(base http.RoundTripper) *departure {
	d := &departure{}
	_, isStandard := base.(*http.Transport) // it refuses a bad URL or header before any hook
	d.traced.Store(isStandard)
	d.trace.GetConn = func(string) { d.traced.Store(true) }
	d.trace.GotConn = func(httptrace.GotConnInfo) { d.connected.Store(true) }
	return d
}

// watch returns the context to send the request with. The caller's own hooks still run.
func (d *departure) watch(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &d.trace)
}

// neverLeft reports whether it is certain that nothing was sent.
func (d *departure) neverLeft(err error) bool {
	if d.connected.Load() {
		return false
	}
	if d.traced.Load() {
		return true
	}
	op, isOp := errors.AsType[*net.OpError](err)
	_, isDNS := errors.AsType[*net.DNSError](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	isDial := isOp && (op.Op == "dial" || op.Op == "proxyconnect")
	isCap := errors.Is(err, ledger.ErrCap) || errors.Is(err, ledger.ErrBudget) // another ledger's, further in
	return isDial || isDNS || isCertificate || isCap
}
