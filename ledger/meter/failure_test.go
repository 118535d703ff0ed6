package meter_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

func TestAnErrorStatusEndsTheCallWithItsBodyUnread(t *testing.T) {
	for _, c := range []struct {
		status        int
		millis, after string
		refused       bool
		wait          time.Duration
	}{
		{400, "", "3", false, 0},
		{500, "", "", false, 0},
		{429, "1500.5", "3", true, 1500500 * time.Microsecond},
		{429, "soon", "3", true, 3 * time.Second},
		{503, "", "Sat, 01 Jan 2000 00:01:00 GMT", true, time.Minute}, // a bubble starts at midnight
		{503, "", "Fri, 31 Dec 1999 00:00:00 GMT", true, 0},
		{529, "NaN", "-1", true, 0},
		{529, "Inf", "1e300", true, 24 * time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			book := newBook()
			var j job
			base := provider(c.status, text(`{"error":"secret"}`), "retry-after-ms", c.millis, "Retry-After", c.after)
			open(t, meter.Transport(base, book), newRequest(j.context(t.Context()), chatPath, streamRequest))
			synctest.Wait()

			requireFree(t, ledger.Failed, onlyEntry(t, book))
			require.Equal(t, c.refused, j.reply.Refused, c)
			require.Equal(t, c.wait, j.reply.RetryAfter, c)
			require.NotContains(t, j.reply.Err.Error(), "secret")
		})
	}
}

func failingWith(err error) transportFunc {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func TestARequestWithNoReplyIsEstimated(t *testing.T) {
	reset := failingWith(&net.OpError{Op: "read", Err: io.ErrUnexpectedEOF})
	requireEstimate(t, tokens(quarter(chatRequest), 50), ledger.Failed, billOf(t, reset, chatPath, chatRequest))
	requireEstimate(t, tokens(1, 256), ledger.Failed, billOf(t, reset, chatPath, "{}"))

	cancelled := failingWith(context.Canceled)
	requireEstimate(t, tokens(quarter(streamRequest), 0), ledger.Cancelled, billOf(t, cancelled, chatPath, streamRequest))
}

func TestAPanicEndsTheCallAndGoesOn(t *testing.T) {
	book := newBook()
	base := transportFunc(func(*http.Request) (*http.Response, error) { panic("broken") })
	require.PanicsWithValue(t, "broken", func() {
		_, _ = do(meter.Transport(base, book), newRequest(t.Context(), chatPath, chatRequest))
	})
	requireEstimate(t, tokens(quarter(chatRequest), 50), ledger.Failed, onlyEntry(t, book))
}

func TestARequestThatWasNeverSentIsFree(t *testing.T) {
	for _, err := range []error{&net.OpError{Op: "dial", Err: io.EOF}, &net.DNSError{}} {
		requireFree(t, ledger.Failed, billOf(t, failingWith(err), chatPath, chatRequest))
	}

	book := newBook()
	ctx, cancel := context.WithCancel(t.Context())
	dialing := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		cancel()
		return nil, io.EOF
	}}
	wrapped := transportFunc(dialing.RoundTrip)
	_, err := do(meter.Transport(wrapped, book), newRequest(ctx, chatPath, chatRequest))
	require.Error(t, err)
	requireFree(t, ledger.Cancelled, onlyEntry(t, book))

	book = newBook()
	_, err = do(meter.Transport(transportFunc(nil), book), newRequest(ctx, chatPath, chatRequest))
	require.ErrorIs(t, err, context.Canceled)
	require.True(t, onlyEntry(t, book).Unstarted)

	book = newBook()
	req := newRequest(t.Context(), chatPath, chatRequest)
	req.Header.Set("Authorization", "key\n")
	_, err = do(meter.Transport(dialing, book), req)
	require.ErrorContains(t, err, "invalid header")
	requireFree(t, ledger.Failed, onlyEntry(t, book))
}

func requestTo(ctx context.Context, server *httptest.Server, path, body string) *http.Request {
	req := newRequest(ctx, path, body)
	req.URL.Scheme = "https"
	req.URL.Host = server.Listener.Addr().String()
	return req
}

func TestOverRealConnections(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/old"+chatPath, http.RedirectHandler(chatPath, http.StatusTemporaryRedirect))
	mux.HandleFunc("/reset"+chatPath, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	mux.HandleFunc("/slow"+chatPath, func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		_ = http.NewResponseController(w).Flush()
		<-req.Context().Done()
	})
	mux.HandleFunc(chatPath, func(w http.ResponseWriter, req *http.Request) {
		if got, _ := io.ReadAll(req.Body); string(got) == chatRequest {
			_, _ = io.WriteString(w, chatReply)
		}
	})
	for _, http2 := range []bool{false, true} {
		server := httptest.NewUnstartedServer(mux)
		server.EnableHTTP2 = http2
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		base := server.Client().Transport

		book := newBook()
		_, err := do(meter.Transport(base, book), requestTo(t.Context(), server, "/old"+chatPath, chatRequest))
		require.NoError(t, err)
		require.Equal(t, chatUsage, book.Totals().Usage)
		require.EqualValues(t, 1, book.Totals().Completed)
		require.Zero(t, book.Totals().Failed)

		book = newBook()
		_, err = do(meter.Transport(base, book), requestTo(t.Context(), server, "/reset"+chatPath, chatRequest))
		require.Error(t, err)
		requireEstimate(t, tokens(quarter(chatRequest), 50), ledger.Failed, onlyEntry(t, book))

		book = newBook()
		body := open(t, meter.Transport(base, book), requestTo(t.Context(), server, "/slow"+chatPath, chatRequest))
		require.NoError(t, body.Close())
		requireEstimate(t, tokens(quarter(chatRequest), 50), ledger.Cancelled, onlyEntry(t, book))

		book = newBook()
		_, err = do(meter.Transport(nil, book), requestTo(t.Context(), server, chatPath, chatRequest))
		require.ErrorContains(t, err, "certificate")
		requireFree(t, ledger.Failed, onlyEntry(t, book))
	}
}

func TestACapDoesNotChangeAnEstimate(t *testing.T) {
	book := newBook()
	require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
	const request = `{"model":"m","max_tokens":1000}`
	_, _ = do(meter.Transport(failingWith(context.Canceled), book), newRequest(t.Context(), chatPath, request))
	requireEstimate(t, tokens(quarter(request), 256), ledger.Cancelled, onlyEntry(t, book))
}

func TestAGatewaysTimeoutMayHaveBeenCharged(t *testing.T) {
	book := newBook()
	require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
	gateway := transportFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusGatewayTimeout, Body: http.NoBody}, nil
	})
	_, _ = do(meter.Transport(gateway, book), newRequest(t.Context(), chatPath, chatRequest))
	e := onlyEntry(t, book)
	require.True(t, e.Estimated)
	require.Equal(t, ledger.Failed, e.Outcome)
	require.Positive(t, e.Unreported)
}
