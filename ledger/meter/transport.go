package meter

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/wire"
)

// API is the key of the label that names each call's API, such as "openai.chat" or
// "anthropic.messages". It is "unknown" for a request that the meter cannot read.
const API = "api"

// Provider is the key of the label that says who served a call, where its API does not: "gcp.vertex_ai",
// "gcp.gemini" or "azure.ai.openai". The names are OpenTelemetry's.
const Provider = "provider"

var errNoReply = errors.New("meter: the transport panicked or returned nothing")

// Transport returns a transport that sends requests through base, and bills the calls
// to a model in book. A nil base means [http.DefaultTransport].
//
// If meters on one ledger wrap each other, each request that reaches the innermost is
// billed once.
func Transport(base http.RoundTripper, book *ledger.Ledger, options ...Option) http.RoundTripper {
	if book == nil {
		panic("meter: the ledger is nil; make one with ledger.New")
	}
	if base == nil {
		base = http.DefaultTransport
	}
	t := &transport{base: base, book: book}
	for _, option := range options {
		option(t)
	}
	return t
}

// An Option changes what a [Transport] bills.
type Option func(*transport)

type transport struct {
	base http.RoundTripper
	book *ledger.Ledger
	free []pattern // the user's
}

// RoundTrip opens no call until it has the whole request, so a body that fails to be
// read leaves nothing in the ledger.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !mayCost(req) || matchesAny(t.free, req.URL) {
		return t.base.RoundTrip(req)
	}
	request, isKnown := wire.Match(req.URL, req.Header)
	if !isKnown || req.Method != http.MethodPost {
		return t.roundTripUnknown(req)
	}
	content, err := readRequestBody(req)
	if err != nil {
		return nil, err
	}
	request.Scan(content)
	end, err := t.begin(req, request.API(), request.Platform(), withStatedMost(req.Context(), request.Call()))
	if err != nil {
		return nil, err
	}
	body := req.Body
	if hasBody(req) {
		body = &requestBody{rest: content}
	}
	return t.send(req, body, &request, end)
}

// begin opens a call in the ledger, unless a meter further out has opened one for it.
func (t *transport) begin(req *http.Request, api, platform string, call ledger.Call) (end func(ledger.Reply), err error) {
	ctx := req.Context()
	if outer, ok := ctx.Value(ticketKey{t.book}).(*ticket); ok && outer.take() {
		return outer.end, nil
	}
	call.Retries = retryCount(req.Header)
	if platform != "" {
		ctx = ledger.WithLabel(ctx, Provider, platform)
	}
	return t.book.Begin(ledger.WithLabel(ctx, API, api), call)
}

// send sees to it that end is called, however the round trip turns out. The request is
// nil if its API is not known.
func (t *transport) send(req *http.Request, body io.ReadCloser, request *wire.Request, end func(ledger.Reply)) (*http.Response, error) {
	ctx := req.Context()
	own := &ticket{end: end}
	defer func() {
		if own.take() { // base did not return
			end(unanswered(request, errNoReply))
		}
	}()

	departure := newDeparture(t.base)
	sent := req.WithContext(departure.watch(context.WithValue(ctx, ticketKey{t.book}, own)))
	sent.Body = body
	resp, err := t.base.RoundTrip(sent)
	// The caller gets its own request back, with none of the meter's values in its context.
	if resp != nil && resp.Request == sent {
		resp.Request = req
	}

	switch {
	case !own.take(): // a meter further in bills it
	case err != nil && departure.neverLeft(err):
		end(ledger.Reply{Err: cause(ctx, err)})
	case err != nil:
		end(unanswered(request, cause(ctx, err)))
	case resp == nil:
		end(unanswered(request, errNoReply))
	case resp.StatusCode == http.StatusGatewayTimeout || resp.StatusCode == statusProxyTimeout:
		end(unanswered(request, statusReply(resp).Err)) // a gateway gave up, and the model may not have
	case resp.StatusCode >= http.StatusMultipleChoices:
		endByStatus(ctx, resp, end)
	case request == nil:
		end(ledger.Reply{Unmetered: true})
	default:
		watchBody(ctx, resp, request, end)
	}
	return resp, err
}

// unanswered returns the bill for a request that was sent and got no reply.
func unanswered(request *wire.Request, err error) ledger.Reply {
	if request == nil {
		return ledger.Reply{Unmetered: true, Err: err}
	}
	return request.Unanswered(err)
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach the base.
func (t *transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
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

// cause prefers the context's own error. A transport may report the context's cause or
// a closed connection instead, and the ledger would not know those for a cancel.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
