package meter_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

// openPipe starts a call whose reply the test writes.
func openPipe(t *testing.T, book *ledger.Ledger, req *http.Request, header ...string) (io.ReadCloser, *io.PipeWriter) {
	r, w := io.Pipe()
	return open(t, meter.Transport(provider(http.StatusOK, from(r), header...), book), req), w
}

// pass sends text through the pipe in one piece. In a bubble, a meter that waited for
// more would deadlock.
func pass(t *testing.T, w io.Writer, body io.Reader, text string) {
	go func() { _, _ = io.WriteString(w, text) }()
	buffer := make([]byte, len(text)+1)
	n, err := body.Read(buffer)
	require.NoError(t, err)
	require.Equal(t, text, string(buffer[:n]))
}

func TestNoByteIsDelayedAndACompleteReplyNeedsNoClose(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		for encoding, reply := range map[string]string{"identity": s.reply, "gzip": zip(t, s.reply)} {
			synctest.Test(t, func(t *testing.T) {
				book := newBook()
				began := time.Now()
				body, w := openPipe(t, book, newRequest(t.Context(), s.path, s.request), "Content-Encoding", encoding)
				for i := range len(reply) {
					pass(t, w, body, reply[i:i+1])
				}
				if s.endsAtEOF {
					require.NoError(t, body.Close())
				}
				requireExact(t, s.usage, onlyEntry(t, book))
				require.Zero(t, time.Since(began))
			})
		}
	})
}

func TestADecoderThatNeverSeesEOFGetsTheExactBill(t *testing.T) {
	book := newBook()
	body, w := openPipe(t, book, newRequest(t.Context(), chatPath, chatRequest))
	go func() { _, _ = io.WriteString(w, chatReply) }()
	require.NoError(t, json.NewDecoder(body).Decode(&struct{}{}))
	require.NoError(t, body.Close())
	requireExact(t, chatUsage, onlyEntry(t, book))
}

func TestAPlainReplyClosedUnreadIsExact(t *testing.T) {
	book := newBook()
	body := open(t, meter.Transport(answering(chatReply), book), newRequest(t.Context(), chatPath, chatRequest))
	require.NoError(t, body.Close())
	requireExact(t, chatUsage, onlyEntry(t, book))

	_, err := body.Read(make([]byte, 1))
	require.ErrorIs(t, err, http.ErrBodyReadAfterClose)
}

func TestCloseWaitsBrieflyForAPlainReplyAndNotAtAllForAStream(t *testing.T) {
	for request, wait := range map[string]time.Duration{chatRequest: 250 * time.Millisecond, streamRequest: 0} {
		synctest.Test(t, func(t *testing.T) {
			book := newBook()
			body, _ := openPipe(t, book, newRequest(t.Context(), chatPath, request))
			began := time.Now()
			require.NoError(t, body.Close())
			require.Equal(t, wait, time.Since(began))

			e := onlyEntry(t, book)
			require.Equal(t, ledger.Cancelled, e.Outcome)
			require.True(t, e.Estimated)
		})
	}
}

func TestAnAbandonedBodyEndsWithItsContext(t *testing.T) {
	for outcome, timeout := range map[ledger.Outcome]time.Duration{ledger.Cancelled: time.Hour, ledger.Failed: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			book := newBook()
			ctx, cancel := context.WithTimeoutCause(t.Context(), timeout, errors.New("slow"))
			body, w := openPipe(t, book, newRequest(ctx, chatPath, streamRequest))
			pass(t, w, body, events(`{"choices":[{"delta":{"content":"12345"}}]}`))
			require.Len(t, book.Snapshot().InFlight, 1)

			time.Sleep(time.Minute)
			cancel()
			synctest.Wait()
			requireEstimate(t, tokens(quarter(streamRequest), 2), outcome, onlyEntry(t, book))
		})
	}
}

func TestReadCloseAndCancelRaceToOneEntry(t *testing.T) {
	for i := range 400 {
		s := samples[i%2]
		encoding := "identity"
		reply := s.reply
		if i%8 < 2 {
			encoding = "gzip"
			reply = zip(t, reply)
		}
		book := newBook()
		ctx, cancel := context.WithCancel(t.Context())
		body, w := openPipe(t, book, newRequest(ctx, s.path, s.request), "Content-Encoding", encoding)

		var group sync.WaitGroup
		group.Go(func() { _, _ = io.WriteString(w, reply) })
		group.Go(func() { _, _ = io.ReadAll(body) })
		group.Go(func() { body.Close() })
		group.Go(cancel)
		require.NoError(t, body.Close())
		e := onlyEntry(t, book)
		require.True(t, e.Estimated || e.Usage == s.usage)
		group.Wait()
		onlyEntry(t, book)
	}
}

// repeated is an endless run of one byte.
type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(r)
	}
	return len(p), nil
}

func liveHeap() (live, allocated int64) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc), int64(stats.TotalAlloc)
}

func TestAHugeReplyNeedsLittleMemory(t *testing.T) {
	const size = 16 << 20
	for path, around := range map[string][2]string{
		embeddingsPath: {`{"data":[{"embedding":[`, `]}],"usage":{"prompt_tokens":7}}`},
		responsesPath:  {`data: {"type":"response.completed","response":{"output":[{"result":"`, `"}],"usage":{"input_tokens":7}}}`},
		messagesPath:   {`{"content":[{"text":"`, `"}],"usage":{"input_tokens":7}}`},
	} {
		reply := io.MultiReader(strings.NewReader(around[0]), io.LimitReader(repeated('1'), size), strings.NewReader(around[1]))
		book := newBook()
		_, before := liveHeap()
		body := open(t, meter.Transport(provider(http.StatusOK, from(reply)), book), newRequest(t.Context(), path, inputRequest))
		_, err := io.Copy(io.Discard, body)
		require.NoError(t, err)
		_, after := liveHeap()
		require.Less(t, after-before, int64(size/16))
		requireExact(t, tokens(7, 0), onlyEntry(t, book))
	}
}

func TestAHugeBedrockEventNeedsLittleMemory(t *testing.T) {
	reply := awsChunk(`{"text":"` + strings.Repeat("1", 8<<20) + `","amazon-bedrock-invocationMetrics":{"inputTokenCount":7}}`)
	_, before := liveHeap()
	book := newBook()
	body := open(t, meter.Transport(answering(reply), book), newRequest(t.Context(), "/model/m/invoke-with-response-stream", "{}"))
	_, err := io.Copy(io.Discard, body)
	require.NoError(t, err)
	_, after := liveHeap()
	require.Less(t, after-before, int64(1<<20))
	requireExact(t, tokens(7, 0), onlyEntry(t, book))
}

func TestARequestIsNotKeptWhileItsReplyStreams(t *testing.T) {
	const size = 16 << 20
	var sent *http.Request // as net/http keeps it
	base := transportFunc(func(req *http.Request) (*http.Response, error) {
		sent = req
		return answering(chatStream)(req)
	})
	req := newRequest(t.Context(), chatPath, "")
	req.Body = io.NopCloser(io.LimitReader(repeated(' '), size))

	before, _ := liveHeap()
	body := open(t, meter.Transport(base, newBook()), req)
	after, _ := liveHeap()
	require.Less(t, after-before, int64(size/16))
	require.NoError(t, body.Close())
	runtime.KeepAlive(sent)
}
