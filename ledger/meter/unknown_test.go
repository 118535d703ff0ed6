package meter_test

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

func TestAnUnknownPostIsUnmeteredAndItsBodyIsLeftAlone(t *testing.T) {
	for _, path := range []string{
		"/v1/images/generations", "/v1/messages/batches", "/v1/mymessages", "/api/chat", "", "/v1/conversations",
		"/v1/vector_stores/v/files", "/v1/threads/t/runs", "/v1/models/imagen:predict", "/v1beta/cachedContents",
	} {
		req := newRequest(t.Context(), path, "")
		req.Body, _ = io.Pipe() // a read would hang
		base := transportFunc(func(got *http.Request) (*http.Response, error) {
			require.Same(t, req.Body, got.Body)
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
		book := newBook()
		require.NoError(t, open(t, meter.Transport(base, book), req).Close())

		e := onlyEntry(t, book)
		require.False(t, e.Metered, path)
		require.Equal(t, ledger.Completed, e.Outcome)
		require.Equal(t, map[string]string{meter.API: "unknown"}, e.Labels)
	}
}

func TestAnUnknownPostThatWasNotServedUsedNothing(t *testing.T) {
	const path = "/v1/audio/speech"
	requireFree(t, ledger.Failed, billOf(t, provider(http.StatusNotFound, text("")), path, "{}"))
	requireFree(t, ledger.Failed, billOf(t, provider(http.StatusTooManyRequests, text("")), path, "{}"))
	requireFree(t, ledger.Failed, billOf(t, failingWith(&net.DNSError{}), path, "{}"))
	require.False(t, billOf(t, failingWith(io.ErrUnexpectedEOF), path, "{}").Metered)
}

func TestACapRefusesAnUnknownPostUnlessItIsFree(t *testing.T) {
	book := newBook()
	require.NoError(t, book.SetCaps(ledger.Cap{Limit: ledger.Dollar}))
	req := newRequest(t.Context(), "/v1/rerank?key=secret", "{}")
	body := &countedBody{Reader: req.Body}
	req.Body = body

	_, err := meter.Transport(transportFunc(nil), book).RoundTrip(req) //nolint:bodyclose // there is no reply
	require.ErrorIs(t, err, ledger.ErrCap)
	require.ErrorContains(t, err, `"/v1/rerank"`)
	require.ErrorContains(t, err, "meter.Free")
	require.NotContains(t, err.Error(), "secret")
	require.Equal(t, 1, body.closes)

	_, err = do(meter.Transport(answering("{}"), book, meter.Free("/v1/rerank")), req)
	require.NoError(t, err)
}

func TestAWebSocketIsUnmetered(t *testing.T) {
	req := newRequest(t.Context(), responsesPath, "")
	req.Method = http.MethodGet
	req.Header.Set("Upgrade", "websocket")
	socket := &countedBody{}
	book := newBook()
	require.Same(t, socket, open(t, meter.Transport(provider(http.StatusSwitchingProtocols, from(socket)), book), req))
	require.False(t, onlyEntry(t, book).Metered)
}

func TestFreeMatchesPathsAndHosts(t *testing.T) {
	free := meter.Free("/v1/rerank", "/indexes/*/query", "/hooks/", "chat.invalid/", "db.invalid:81/sql")
	for address, isFree := range map[string]bool{
		"a.invalid/api/v1/rerank/":        true,
		"a.invalid/v1/rerank/more":        false,
		"a.invalid/xv1/rerank":            false,
		"a.invalid/indexes/docs/query":    true,
		"a.invalid/indexes/a/b/query":     false,
		"a.invalid/api/hooks/a/b":         true,
		"Chat.invalid:8/rooms/1/messages": true,
		"chat.invalid":                    true,
		"mychat.invalid/rooms/1/messages": false,
		"db.invalid:81/sql":               true,
		"db.invalid:82/sql":               false,
		"db.invalid:81/v2/sql":            false,
	} {
		req := newRequest(t.Context(), "", "{}")
		req.URL, _ = url.Parse("http://" + address)
		book := newBook()
		_, err := do(meter.Transport(answering("{}"), book, free), req)
		require.NoError(t, err)
		require.Equal(t, isFree, book.Totals().Calls == 0, address)
	}
	for _, malformed := range []string{"", "rerank", "/a[", "https://a.invalid/b"} {
		require.Panics(t, func() { meter.Free(malformed) }, malformed)
	}
}
