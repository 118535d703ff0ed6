// Package meter bills the calls that any SDK makes to a model over HTTP.
//
// Put [Transport] in the SDK's http.Client. Each call to the APIs of OpenAI, Anthropic,
// Gemini, Vertex and Bedrock, or of a server that imitates them, then becomes one ledger
// entry, under the labels and the flowcore job in the request's context. Any other POST
// may cost money too, so it becomes an unmetered entry and a cap refuses it, unless it is
// known to be free or [Free] says so.
//
// Before a request is sent, it waits for the ledger's caps and the job's limiter. A cap
// reserves the most that the request can use; [WithMost] gives a bound to one that has
// none. If a cap refuses the request, the error matches [ledger.ErrCap].
//
// A call is in the ledger as soon as its reply is known to be complete, and at the
// latest when its body is read to the end or closed, or its context ends. Until then it
// holds its reservation. The entry is exact or says that it is not: it is marked as
// estimated if the final usage was not seen or not understood, and as unpriced if the
// call used something that the rates do not cover. Closing a plain (not streamed) reply
// early reads on for up to 250 ms, to find the usage.
//
// The meter changes no request, and delays and changes no byte of a reply. It holds a
// call's request until that is sent, and reads a reply of any size in fixed memory. It
// keeps no text of either.
package meter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/usage"
)

// API is the key of the label that names each call's API. It is "unknown" for a request
// that the meter cannot read. A POST is a call if its path ends in one of these:
//
//	/chat/completions                              openai.chat
//	/completions, /embeddings                      openai.completions, openai.embeddings
//	/responses, /responses/compact                 openai.responses
//	/messages, except under /threads/              anthropic.messages
//	:generateContent, :streamGenerateContent       gemini.generate
//	/interactions                                  gemini.interactions
//	:embedContent, :batchEmbedContents             gemini.embeddings, as is :predict for text embeddings
//	:rawPredict, :streamRawPredict                 anthropic.messages for Claude, else openai.chat
//	/model/ID/invoke, invoke-with-response-stream  bedrock.invoke
//	/model/ID/converse, converse-stream            bedrock.converse
//
// If that ID is an ARN that does not end in a model's name, it needs rates under the whole ARN.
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
	request, isKnown := usage.Match(req.URL, req.Header)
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

// mayCost reports whether a request can run a model: a POST can, and so can a WebSocket.
func mayCost(req *http.Request) bool {
	return req.URL != nil && (req.Method == http.MethodPost || strings.EqualFold(req.Header.Get("Upgrade"), "websocket"))
}

// roundTripUnknown sends a request to an API that the meter cannot read. Its body may be
// of any size, and is left alone.
func (t *transport) roundTripUnknown(req *http.Request) (*http.Response, error) {
	if matchesAny(knownFree, req.URL) {
		return t.base.RoundTrip(req)
	}
	// Only the path is named, since a query may hold a key.
	why := fmt.Sprintf("a %s to %.200q, which the meter does not know; name it in meter.Free if it is free, "+
		"or send it without the meter and bill it with Ledger.Begin", req.Method, req.URL.Path)
	end, err := t.begin(req, "unknown", "", ledger.Call{Unbounded: true, Rerouted: true, Unpriced: why})
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // a transport must, and the refusal is the error that matters
		}
		return nil, err
	}
	return t.send(req, req.Body, nil, end)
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
func (t *transport) send(req *http.Request, body io.ReadCloser, request *usage.Request, end func(ledger.Reply)) (*http.Response, error) {
	ctx := req.Context()
	own := &ticket{end: end}
	defer func() {
		if own.take() { // base did not return
			end(unanswered(request, errNoReply))
		}
	}()

	trace := newSendTrace(t.base)
	// The caller's own trace hooks still run.
	sent := req.WithContext(httptrace.WithClientTrace(context.WithValue(ctx, ticketKey{t.book}, own), &trace.hooks))
	sent.Body = body
	resp, err := t.base.RoundTrip(sent)
	// The caller gets its own request back, with none of the meter's values in its context.
	if resp != nil && resp.Request == sent {
		resp.Request = req
	}

	switch {
	case !own.take(): // a meter further in bills it
	case err != nil && trace.neverSent(err):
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
		watchBody(ctx, resp, request.NewReply(resp.Header), end)
	}
	return resp, err
}

// CloseIdleConnections lets [http.Client.CloseIdleConnections] reach the base.
func (t *transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

// cause prefers the context's own error. A transport may report the context's cause or
// a closed connection instead, and the ledger would not know those for a cancel.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// ticketKey finds a ticket in a request's context. Each ledger has its own.
type ticketKey struct{ book *ledger.Ledger }

// A ticket is the right to end an open call. A meter puts it in the request's context, for any
// meter on the same ledger that it wraps. Whoever takes it must end the call.
//
// The inner meter is the one to bill, since it sees what is really sent. The outer one cannot
// leave the whole call to it: it learns of the other only after it has begun the call. If a
// transport between them retries, the ticket is gone, and the retry is a new call.
type ticket struct {
	end   func(ledger.Reply)
	taken atomic.Bool
}

// take succeeds once.
func (t *ticket) take() bool { return t.taken.CompareAndSwap(false, true) }
