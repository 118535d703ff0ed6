package meter_test

import (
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

const exhausted = `{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"violations":[]},{"retryDelay":"4.5s"}]}}` + "\n"

// refusal sends a request that gets a 429 with that body.
func refusal(t *testing.T, body io.Reader, header ...string) (io.ReadCloser, *job, *ledger.Ledger) {
	book, j := newBook(), &job{}
	base := provider(http.StatusTooManyRequests, from(body), header...)
	return open(t, meter.Transport(base, book), newRequest(j.context(t.Context()), geminiPath, "{}")), j, book
}

func TestAWaitInTheBodyIsReadWhateverTheCallerDoes(t *testing.T) {
	for encoding, reply := range map[string]string{"": exhausted, "identity": "[" + exhausted + "]", "gzip": zip(t, exhausted)} {
		for name, act := range map[string]func(*testing.T, io.ReadCloser){
			"reads":   func(t *testing.T, body io.ReadCloser) { require.NoError(t, iotest.TestReader(body, []byte(reply))) },
			"closes":  func(t *testing.T, body io.ReadCloser) { require.NoError(t, body.Close()) },
			"ignores": func(*testing.T, io.ReadCloser) { synctest.Wait() },
		} {
			synctest.Test(t, func(t *testing.T) {
				body, j, book := refusal(t, iotest.OneByteReader(strings.NewReader(reply)), "Content-Encoding", encoding)
				act(t, body)
				requireFree(t, ledger.Failed, onlyEntry(t, book))
				require.True(t, j.reply.Refused, name)
				require.Equal(t, 4500*time.Millisecond, j.reply.RetryAfter, name)
			})
		}
	}
}

func TestARefusalThatStallsDelaysNoByteAndStillEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		r, w := io.Pipe()
		body, j, book := refusal(t, r, "Retry-After", "3")
		pass(t, w, body, `{"error":`)
		require.Zero(t, time.Since(began))

		time.Sleep(3 * time.Second)
		synctest.Wait()
		requireFree(t, ledger.Failed, onlyEntry(t, book))
		require.Equal(t, 3*time.Second, j.reply.RetryAfter)
		pass(t, w, body, `"late`)
		pass(t, w, body, `r"}`)
		require.NoError(t, body.Close())

		r, _ = io.Pipe()
		body, _, book = refusal(t, r)
		began = time.Now()
		require.NoError(t, body.Close())
		require.Equal(t, 250*time.Millisecond, time.Since(began))
		require.True(t, onlyEntry(t, book).Refused)
	})
}

func TestAHugeRefusalIsReadOnlyAsTheCallerAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 1 << 20
		rest := &io.LimitedReader{R: repeated(' '), N: size}
		body, _, book := refusal(t, rest)
		synctest.Wait()
		require.True(t, onlyEntry(t, book).Refused)
		require.Greater(t, rest.N, int64(size*9/10))

		n, err := io.Copy(io.Discard, body)
		require.NoError(t, err)
		require.EqualValues(t, size, n)
	})
}

func TestNoCreditIsPermanentAndNoRefusal(t *testing.T) {
	body, j, book := refusal(t, strings.NewReader(`{"error":{"message":"secret","code":"insufficient_quota"}}`), "Retry-After", "3")
	require.NoError(t, body.Close())
	requireFree(t, ledger.Failed, onlyEntry(t, book))
	require.True(t, j.reply.Permanent)
	require.False(t, j.reply.Refused)
	require.NotContains(t, j.reply.Err.Error(), "secret")
}

func TestBedrockRefusesInsideItsStream(t *testing.T) {
	reply := awsMessage(`{"message":"slow down"}`, ":exception-type", "throttlingException", ":message-type", "exception")
	e := billOf(t, answering(reply), "/model/m/converse-stream", converseRequest)
	requireFree(t, ledger.Failed, e)
	require.True(t, e.Refused)
}
