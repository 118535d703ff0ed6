package meter_test

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	chatPath         = "/v1/chat/completions"
	responsesPath    = "/v1/responses"
	embeddingsPath   = "/v1/embeddings"
	messagesPath     = "/v1/messages"
	geminiPath       = "/v1beta/models/m:generateContent"
	geminiStreamPath = "/v1beta/models/m:streamGenerateContent"
)

// newBook prices each token of the model m at 1,000 nano-dollars.
func newBook() *ledger.Ledger {
	rates := ledger.ModelRates{Input: 1e9, Output: 1e9, CacheRead: 1e9, CacheWrite: 1e9}
	return ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{"m": rates, "m-1": rates}})
}

func tokens(input, output int64) ledger.Usage {
	return ledger.Usage{InputTokens: input, OutputTokens: output}
}

// quarter is the estimate for a text.
func quarter(text string) int64 { return int64(len(text)+3) / 4 }

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// provider answers with a status, a body and pairs of header names and values.
func provider(status int, body func() io.Reader, header ...string) transportFunc {
	return func(req *http.Request) (*http.Response, error) {
		if req.Body != nil {
			_, _ = io.Copy(io.Discard, req.Body)
			req.Body.Close()
		}
		reader := body()
		closer, ok := reader.(io.ReadCloser)
		if !ok {
			closer = io.NopCloser(reader)
		}
		resp := &http.Response{StatusCode: status, Header: http.Header{}, Body: closer, Request: req}
		for i := 0; i < len(header); i += 2 {
			resp.Header.Set(header[i], header[i+1])
		}
		return resp, nil
	}
}

func text(s string) func() io.Reader { return func() io.Reader { return strings.NewReader(s) } }

func from(r io.Reader) func() io.Reader { return func() io.Reader { return r } }

func answering(reply string) transportFunc { return provider(http.StatusOK, text(reply)) }

func newRequest(ctx context.Context, path, body string) *http.Request {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://provider.invalid"+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	return req
}

// open sends a request, and returns the reply's body unread.
func open(t *testing.T, transport http.RoundTripper, req *http.Request) io.ReadCloser {
	t.Helper()
	resp, err := transport.RoundTrip(req)
	require.NoError(t, err)
	return resp.Body
}

// do sends a request through a client, and reads and closes the reply.
func do(transport http.RoundTripper, req *http.Request) (reply string, err error) {
	resp, err := (&http.Client{Transport: transport}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	return string(content), err
}

// billOf makes one call on a new ledger, and returns its entry. The call may fail.
func billOf(t *testing.T, base http.RoundTripper, path, request string) ledger.Entry {
	t.Helper()
	book := newBook()
	_, _ = do(meter.Transport(base, book), newRequest(t.Context(), path, request))
	return onlyEntry(t, book)
}

func onlyEntry(t *testing.T, book *ledger.Ledger) ledger.Entry {
	t.Helper()
	snapshot := book.Snapshot()
	require.Empty(t, snapshot.Err)
	require.Empty(t, snapshot.InFlight)
	require.Len(t, snapshot.Entries, 1)
	return snapshot.Entries[0]
}

func requireExact(t *testing.T, want ledger.Usage, e ledger.Entry, about ...any) {
	t.Helper()
	require.Equal(t, want, e.Usage, about...)
	require.Equal(t, ledger.Completed, e.Outcome, about...)
	require.True(t, e.Metered, about...)
	require.False(t, e.Estimated, about...)
}

func requireEstimate(t *testing.T, want ledger.Usage, outcome ledger.Outcome, e ledger.Entry) {
	t.Helper()
	require.Equal(t, want, e.Usage)
	require.Equal(t, outcome, e.Outcome)
	require.True(t, e.Estimated)
}

func requireFree(t *testing.T, outcome ledger.Outcome, e ledger.Entry) {
	t.Helper()
	require.Zero(t, e.Usage)
	require.Equal(t, outcome, e.Outcome)
	require.True(t, e.Metered)
	require.False(t, e.Estimated)
}

func events(data ...string) string {
	return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"
}

// awsMessage frames a payload, with pairs of names and values as its headers. Its checksums are zero.
func awsMessage(payload string, header ...string) string {
	var headers []byte
	for i := 0; i < len(header); i += 2 {
		headers = append(append(headers, byte(len(header[i]))), header[i]...)
		headers = append(binary.BigEndian.AppendUint16(append(headers, 7), uint16(len(header[i+1]))), header[i+1]...)
	}
	prelude := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	prelude = binary.BigEndian.AppendUint32(prelude, uint32(len(headers)))
	const checksum = "\x00\x00\x00\x00"
	return string(prelude) + checksum + string(headers) + payload + checksum
}

func awsEvent(name, payload string) string {
	return awsMessage(payload, ":event-type", name, ":content-type", "application/json", ":message-type", "event")
}

func awsChunk(event string) string {
	return awsEvent("chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`","p":"abcd"}`)
}

// A job is a ledger.Job that records what the ledger is told.
type job struct {
	reply ledger.Reply
}

var _ ledger.Job = (*job)(nil)

func (j *job) context(ctx context.Context) context.Context {
	return context.WithValue(ctx, ledger.JobKey{}, j)
}

func (j *job) Attempt(*ledger.Ledger) ledger.Entry { return ledger.Entry{Task: "job"} }

func (*job) AwaitCap(context.Context, <-chan struct{}) {}

func (j *job) Admit(_ context.Context, _ ledger.Entry, _ *ledger.Call) (func(ledger.Entry, ledger.Reply), error) {
	return func(_ ledger.Entry, reply ledger.Reply) { j.reply = reply }, nil
}
