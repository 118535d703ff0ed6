package meter_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

type countedBody struct {
	io.Reader
	closes int
}

func (b *countedBody) Close() error {
	b.closes++
	return nil
}

func TestOtherRequestsPassUntouched(t *testing.T) {
	for _, line := range []string{
		"GET /v1/responses", "GET /v1/responses/r1", "POST /v1/responses/r1/cancel", "POST /v1/responses/input_tokens",
		"POST /v1/messages/count_tokens", "POST /v1/moderations", "POST /v1/threads/t1/messages",
		"POST /v1beta/models/m:countTokens", "POST /v1/publishers/anthropic/models/count-tokens:rawPredict",
		"POST /model/m/count-tokens", "POST /v1/files", "POST /upload/v1beta/files", "POST /tenant/oauth2/v2.0/token",
	} {
		method, path, _ := strings.Cut(line, " ")
		req := newRequest(t.Context(), path, chatRequest)
		req.Method = method
		book := newBook()
		base := transportFunc(func(got *http.Request) (*http.Response, error) {
			require.Same(t, req, got)
			return answering(chatReply)(got)
		})
		require.NoError(t, open(t, meter.Transport(base, book), req).Close())
		require.Zero(t, book.Totals(), line)
	}
}

func TestTheRequestIsSentAsItWasAndLeftAsItWas(t *testing.T) {
	req := newRequest(t.Context(), chatPath, chatRequest)
	body := &countedBody{Reader: req.Body}
	req.Body = body
	base := transportFunc(func(got *http.Request) (*http.Response, error) {
		require.EqualValues(t, len(chatRequest), got.ContentLength)
		require.NoError(t, iotest.TestReader(got.Body, []byte(chatRequest)))
		again, err := got.GetBody()
		require.NoError(t, err)
		require.NoError(t, iotest.TestReader(again, []byte(chatRequest)))
		return answering(chatReply)(got)
	})
	resp, err := meter.Transport(base, newBook()).RoundTrip(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Same(t, req, resp.Request)
	require.Same(t, body, req.Body)
	require.Empty(t, req.Header)
	require.Equal(t, 1, body.closes)
}

func TestARequestBodyThatFailsOrHangsIsNotACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := newBook()
		transport := meter.Transport(answering(chatReply), book)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()

		req := newRequest(ctx, chatPath, "")
		req.GetBody = nil
		req.Body = io.NopCloser(iotest.ErrReader(io.ErrNoProgress))
		_, err := do(transport, req)
		require.ErrorIs(t, err, io.ErrNoProgress)

		req.Body, _ = io.Pipe()
		_, err = do(transport, req)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Zero(t, book.Totals())
	})
}

type idleCloser struct {
	http.RoundTripper
	closed bool
}

func (c *idleCloser) CloseIdleConnections() { c.closed = true }

func TestCloseIdleConnectionsReachesTheBase(t *testing.T) {
	base := &idleCloser{}
	(&http.Client{Transport: meter.Transport(base, newBook())}).CloseIdleConnections()
	require.True(t, base.closed)
}

func TestLabelsAndRetriesComeFromTheRequest(t *testing.T) {
	for count, attempt := range map[string]int{"": 1, "2": 3, "-1": 1, "99999999999999999999": 1} {
		book := newBook()
		ctx := ledger.WithLabel(t.Context(), ledger.Tenant, "acme")
		req := newRequest(ledger.WithLabel(ctx, ledger.Agent, "writer"), chatPath, chatRequest)
		req.Header.Set("X-Stainless-Retry-Count", count)
		_, err := do(meter.Transport(answering(chatReply), book), req)
		require.NoError(t, err)

		e := onlyEntry(t, book)
		require.Equal(t, attempt, e.Attempt)
		require.Equal(t, "writer", e.Agent)
		require.Equal(t, map[string]string{ledger.Tenant: "acme", meter.API: "openai.chat"}, e.Labels)
	}
}

func TestACapRefusesBeforeAnythingIsSent(t *testing.T) {
	book := newBook()
	require.NoError(t, book.SetCaps(ledger.Cap{Limit: 1000}))
	req := newRequest(t.Context(), chatPath, chatRequest)
	body := &countedBody{Reader: req.Body}
	req.Body = body

	_, err := do(meter.Transport(transportFunc(nil), book), req)
	require.ErrorIs(t, err, ledger.ErrCap)
	require.Equal(t, 1, body.closes)
	require.Zero(t, book.Spent())
}

func TestACallWaitsForRoomUnderACap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := newBook()
		most := ledger.Money(len(chatRequest)+50) * 1000
		require.NoError(t, book.SetCaps(ledger.Cap{Limit: most + 140_000}))
		transport := meter.Transport(answering(chatReply), book)
		first := open(t, transport, newRequest(t.Context(), chatPath, chatRequest))

		second := make(chan error, 1)
		go func() {
			_, err := do(transport, newRequest(t.Context(), chatPath, chatRequest))
			second <- err
		}()
		synctest.Wait()
		require.Empty(t, second)

		require.NoError(t, first.Close())
		require.NoError(t, <-second)
		_, err := do(transport, newRequest(t.Context(), chatPath, chatRequest))
		require.ErrorIs(t, err, ledger.ErrCap)
		require.EqualValues(t, 280_000, book.Spent())
	})
}

func TestCallsWithAStatedMostRunSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		book := newBook()
		require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
		ctx := meter.WithMost(t.Context(), tokens(1000, 100))
		for range 2 { // the second would wait for ever if the first ran alone
			body := open(t, meter.Transport(answering(response), book), newRequest(ctx, responsesPath, `{"model":"m","tools":[{"type":"mcp"}]}`))
			defer body.Close()
		}
		require.Len(t, book.Snapshot().InFlight, 2)
	})
}

// twice stands for a transport that retries: it sends each request two times.
func twice(base http.RoundTripper) transportFunc {
	return func(req *http.Request) (*http.Response, error) {
		if _, err := do(base, req.Clone(req.Context())); err != nil {
			return nil, err
		}
		again := req.Clone(req.Context())
		again.Body, _ = req.GetBody()
		return base.RoundTrip(again)
	}
}

func TestNestedMetersBillEachRealCallOnceInEachLedger(t *testing.T) {
	book := newBook()
	other := newBook()
	transport := meter.Transport(answering(chatReply), book)
	transport = meter.Transport(meter.Transport(transport, other), book)
	transport = meter.Transport(twice(transport), book)
	_, err := do(transport, newRequest(t.Context(), chatPath, chatRequest))
	require.NoError(t, err)

	for _, b := range []*ledger.Ledger{book, other} {
		require.EqualValues(t, 2, b.Totals().Calls)
		require.Equal(t, chatUsage.Add(chatUsage), b.Totals().Usage)
		require.Empty(t, b.Snapshot().InFlight)
	}
}

func TestAnotherLedgersCapCostsNothing(t *testing.T) {
	capped := newBook()
	require.NoError(t, capped.SetCaps(ledger.Cap{}))
	requireFree(t, ledger.Failed, billOf(t, meter.Transport(answering(chatReply), capped), chatPath, chatRequest))
}
