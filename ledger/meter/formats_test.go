package meter_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

func eachSample(t *testing.T, test func(*testing.T, sample)) {
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func split(reply string, at int) func() io.Reader {
	return from(io.MultiReader(strings.NewReader(reply[:at]), strings.NewReader(reply[at:])))
}

func TestEachAPIIsBilledByItsReplyWhateverTheRequest(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		for _, request := range []string{s.request, "", "{}", "not JSON", `{"stream":true}`} {
			book := newBook()
			reply, err := do(meter.Transport(answering(s.reply), book), newRequest(t.Context(), s.path, request))
			require.NoError(t, err)
			require.Equal(t, s.reply, reply)

			e := onlyEntry(t, book)
			requireExact(t, s.usage, e)
			require.Equal(t, "m-1", e.Model)
			labels := map[string]string{meter.API: s.api}
			if strings.Contains(s.path, "/publishers/") {
				labels[meter.Provider] = "gcp.vertex_ai"
			}
			require.Equal(t, labels, e.Labels)
			require.EqualValues(t, 1000*s.usage.TotalTokens(), e.Cost)
			require.False(t, e.Unpriced)
		}
	})
}

func TestAReplySplitAtAnyByteIsBilledTheSame(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		for name, reply := range s.spellings() {
			for at := range len(reply) {
				e := billOf(t, provider(http.StatusOK, split(reply, at)), s.path, s.request)
				requireExact(t, s.usage, e, "%s, split at %d", name, at)
			}
			trickle := iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(reply)))
			requireExact(t, s.usage, billOf(t, provider(http.StatusOK, from(trickle)), s.path, s.request), name)
		}
	})
}

func TestAReplyCutAtAnyByteIsExactOrMarked(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		for _, cut := range []error{io.EOF, io.ErrClosedPipe} {
			wasExact := false
			for at := range len(s.reply) + 1 {
				body := io.MultiReader(strings.NewReader(s.reply[:at]), iotest.ErrReader(cut))
				e := billOf(t, provider(http.StatusOK, from(body)), s.path, s.request)
				require.LessOrEqual(t, e.Usage.InputTokens, int64(len(s.request)), at)
				require.LessOrEqual(t, e.Usage.OutputTokens, int64(50), at)
				require.Positive(t, e.Usage.InputTokens, at)
				if e.Estimated {
					require.False(t, wasExact, "a cut at %d, after the final usage", at)
					continue
				}
				require.Equal(t, s.usage, e.Usage, at)
				wasExact = true
			}
			require.True(t, wasExact)
		}
	})
}

// zip compresses each text as a member of its own.
func zip(t *testing.T, members ...string) string {
	var zipped bytes.Buffer
	for _, member := range members {
		w := gzip.NewWriter(&zipped)
		_, err := io.WriteString(w, member)
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
	return zipped.String()
}

func TestGzipIsBilledExactly(t *testing.T) {
	eachSample(t, func(t *testing.T, s sample) {
		zipped := zip(t, s.reply[:40], s.reply[40:])
		for at := 0; at < len(zipped); at += 7 {
			whole := provider(http.StatusOK, split(zipped, at), "Content-Encoding", "gzip")
			requireExact(t, s.usage, billOf(t, whole, s.path, s.request))

			cut := billOf(t, provider(http.StatusOK, text(zipped[:at]), "Content-Encoding", "GZIP"), s.path, s.request)
			require.True(t, cut.Estimated || cut.Usage == s.usage)
		}
	})
}

func TestAnEncodingThatCannotBeReadIsEstimated(t *testing.T) {
	want := tokens(quarter(chatRequest), 50)
	brotli := provider(http.StatusOK, text("\x1b\x03"), "Content-Encoding", "br")
	requireEstimate(t, want, ledger.Completed, billOf(t, brotli, chatPath, chatRequest))

	corrupt := provider(http.StatusOK, text("these bytes are not gzip"), "Content-Encoding", "gzip")
	requireEstimate(t, want, ledger.Failed, billOf(t, corrupt, chatPath, chatRequest))
}

func TestWhatTheRatesDoNotCoverIsMarked(t *testing.T) {
	for path, replies := range map[string][]string{
		chatPath: {
			`{"usage":{"prompt_tokens":5,"prompt_tokens_details":{"audio_tokens":2}}}`,
			`{"usage":{"prompt_tokens":5,"completion_tokens_details":{"image_tokens":2}}}`,
			`{"usage":{"prompt_tokens":5,"prompt_tokens_details":{"video_tokens":2}}}`,
			`{"usage":{"prompt_tokens":5},"service_tier":"priority"}`,
			`{"usage":{"prompt_tokens":5},"choices":[{"message":{"annotations":[{"url_citation":{}}]}}]}`,
		},
		responsesPath: {
			`{"usage":{"input_tokens":5},"output":[{"type":"web_search_call"}]}`,
			`{"usage":{"input_tokens":5,"input_tokens_details":{"cache_write_tokens_details":{"ttl_12h_tokens":5}}}}`,
			events(`{"type":"response.output_item.added","item":{"type":"image_generation_call"}}`),
			events(`{"type":"response.completed","response":{"service_tier":"flex","usage":{"input_tokens":5}}}`),
		},
		messagesPath: {
			`{"usage":{"input_tokens":5,"cache_creation":{"ephemeral_1h_input_tokens":2}}}`,
			`{"usage":{"input_tokens":5,"server_tool_use":{"web_search_requests":1}}}`,
			`{"usage":{"input_tokens":5,"speed":"fast"}}`,
			`{"usage":{"input_tokens":5,"inference_geo":"us"}}`,
			`{"usage":{"input_tokens":5,"iterations":[{"type":"advisor_message"}]}}`,
			events(`{"message":{"usage":{"input_tokens":5,"service_tier":"priority"}}}`),
		},
		geminiPath: {
			`{"usageMetadata":{"promptTokenCount":5,"promptTokensDetails":[{"tokenCount":2,"modality":"AUDIO"}]}}`,
			`{"usageMetadata":{"promptTokenCount":5,"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":2}]}}`,
			`{"usageMetadata":{"promptTokenCount":5},"candidates":[{"groundingMetadata":{"webSearchQueries":["q"]}}]}`,
		},
	} {
		for _, reply := range replies {
			require.True(t, billOf(t, answering(reply), path, chatRequest).Unpriced, reply)
		}
	}
}

func TestUsageOutsideTheMainFiguresIsBilled(t *testing.T) {
	delta := `{"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":10,"output_tokens":5,"iterations":[` +
		`{"input_tokens":100,"cache_read_input_tokens":7,"output_tokens":20,"type":"compaction"},` +
		`{"type":"message","input_tokens":10,"output_tokens":5}]}}`
	want := ledger.Usage{InputTokens: 117, OutputTokens: 25, CacheReadTokens: 7}
	requireExact(t, want, billOf(t, answering(events(delta, delta)), messagesPath, chatRequest))

	reasoningInTotal := `{"usage":{"prompt_tokens":10.0,"completion_tokens":5,"total_tokens":45}}`
	requireExact(t, tokens(10, 35), billOf(t, answering(reasoningInTotal), chatPath, chatRequest))
}

func TestEmptyUsageIsUnmetered(t *testing.T) {
	for _, reply := range []string{
		`{"usage":{}}`,
		`{"usage":{"input_tokens":0,"output_tokens":0}}`,
		events(`{"type":"response.completed","response":{"usage":{}}}`),
	} {
		e := billOf(t, answering(reply), responsesPath, inputRequest)
		require.False(t, e.Metered, reply)
		require.Zero(t, e.Cost)
		require.Equal(t, ledger.Completed, e.Outcome)
	}
}
