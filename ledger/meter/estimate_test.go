package meter_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

func TestRepliesWithoutFinalUsageAreEstimated(t *testing.T) {
	const request = `{"model":"m","max_tokens":300,"max_output_tokens":300}`
	const start = `{"type":"message_start","message":{"usage":{"input_tokens":70,"output_tokens":2}}}`
	const hello = `{"choices":[{"delta":{"content":"hello, \u00e9\n"}}]}` // 10 bytes
	const stop = `{"choices":[{"finish_reason":"stop"}]}`
	input := quarter(request)
	for _, c := range []struct {
		name, path, reply string
		usage             ledger.Usage
		outcome           ledger.Outcome
	}{
		{"no include_usage", chatPath, events(hello, hello, stop, "[DONE]"), tokens(input, 5), ledger.Completed},
		{"no DONE either", chatPath, events(hello, stop), tokens(input, 3), ledger.Completed},
		{"early EOF", chatPath, events(hello), tokens(input, 3), ledger.Failed},
		{"error object", chatPath, events(hello, `{"error":{"message":"no"}}`, hello, "[DONE]"), tokens(input, 3), ledger.Failed},
		{"error by name", chatPath, events(hello) + "event: error\n" + events("no", "[DONE]"), tokens(input, 3), ledger.Failed},
		{"at the limit", chatPath, strings.Repeat(events(hello), 200), tokens(input, 300), ledger.Failed},
		{
			"tools and reasoning", chatPath,
			events(`{"choices":[{"delta":{"reasoning_content":"1234","tool_calls":[{"function":{"arguments":"1234"}}]}}]}`),
			tokens(input, 2), ledger.Failed,
		},
		{"reported output stands", messagesPath, events(start, `{"delta":{"text":"a"}}`), tokens(70, 2), ledger.Failed},
		{
			"error event", messagesPath,
			events(start, `{"delta":{"thinking":"12345678"}}`, `{"delta":{"partial_json":"1234"}}`, `{"type":"error"}`),
			tokens(70, 3), ledger.Failed,
		},
		{"no message_delta", messagesPath, events(start, `{"type":"message_stop"}`), tokens(70, 2), ledger.Completed},
		{
			"audio is not text", responsesPath,
			events(`{"delta":"1234"}`, `{"delta":"AAAAAAAA","type":"response.audio.delta"}`, `{"type":"response.failed","response":{"usage":null}}`),
			tokens(input, 1), ledger.Failed,
		},
		{"background", responsesPath, `{"status":"queued","usage":null}`, tokens(input, 256), ledger.Completed},
		{"background with zeros", responsesPath, `{"status":"queued","usage":{"input_tokens":0}}`, tokens(input, 256), ledger.Completed},
		{"gemini cut", geminiStreamPath, "[" + strings.Replace(geminiFirst, decoy, `"a"`, 1), tokens(92, 12), ledger.Failed},
		{"plain without usage", chatPath, `{"choices":[{"message":{"content":"12345"}}]}`, tokens(input, 2), ledger.Completed},
		{"plain cut", chatPath, `{"choices":[`, tokens(input, 256), ledger.Failed},
		{"plain error", chatPath, `{"error":"no"}`, tokens(input, 0), ledger.Failed},
		{"empty", embeddingsPath, "", tokens(input, 0), ledger.Failed},
		{"negative", chatPath, `{"usage":{"prompt_tokens":-5,"completion_tokens":9}}`, tokens(input, 9), ledger.Completed},
		{"absurd", chatPath, `{"usage":{"prompt_tokens":7,"completion_tokens":1e30}}`, tokens(7, 0), ledger.Completed},
		{"negative cache", messagesPath, `{"usage":{"input_tokens":7,"cache_read_input_tokens":-7}}`, tokens(7, 0), ledger.Completed},
	} {
		t.Run(c.name, func(t *testing.T) {
			requireEstimate(t, c.usage, c.outcome, billOf(t, answering(c.reply), c.path, request))
		})
	}
}

func TestAFailureWithUsageIsExact(t *testing.T) {
	reply := events(`{"type":"response.failed","response":{"error":{"message":"secret"},"usage":{"input_tokens":7,"output_tokens":3}}}`)
	book := newBook()
	var j job
	_, err := do(meter.Transport(answering(reply), book), newRequest(j.context(t.Context()), responsesPath, inputRequest))
	require.NoError(t, err)

	e := onlyEntry(t, book)
	require.Equal(t, tokens(7, 3), e.Usage)
	require.Equal(t, ledger.Failed, e.Outcome)
	require.False(t, e.Estimated)
	require.NotContains(t, j.reply.Err.Error(), "secret")
}

func TestOneAnswerOfTwoDoesNotEndAStream(t *testing.T) {
	reply := events(`{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":7,"completion_tokens":3}}`)
	requireEstimate(t, tokens(7, 3), ledger.Failed, billOf(t, answering(reply), chatPath, `{"n":2}`))
}

func TestWhatARequestReserves(t *testing.T) {
	media := `"` + strings.Repeat(`AAA\/`, 1000) + `"`
	for _, c := range []struct {
		path, request   string // each @ is an image or a file
		allowance, most int64
	}{
		{chatPath, `{"model":"m"}`, 0, 16_384},
		{chatPath, `{"max_tokens":-1,"max_completion_tokens":null,"n":2,"tools":[]}`, 0, 32_768},
		{chatPath, `{"max_tokens":10,"max_completion_tokens":20,"n":3,"tools":[{"max_tokens":99}]}`, 2048, 60},
		{chatPath, `{"max_tokens":1,"messages":[{"content":[{"image_url":{"url":@}},{"input_audio":{"data":@}},{"file":{"file_data":@}}]}]}`, 150_000, 1},
		{responsesPath, `{"max_output_tokens":7,"input":[{"content":[{"image_url":@}]},{"output":[{"file_id":@}]}]}`, 100_000, 7},
		{embeddingsPath, `{"input":[[1,2,3]]}`, 0, 0},
		{messagesPath, `{"max_tokens":7,"messages":[{"content":[{"content":[{"source":{"data":@,"type":"base64"}}]},{"source":{"url":@}}]}]}`, 100_000, 7},
		{messagesPath, `{"max_tokens":7,"messages":[{"content":[{"source":{"data":"words","type":"text"}}]}]}`, 0, 7},
		{geminiPath, `{"contents":[{"parts":[{"inlineData":{"data":@}}]}],"generationConfig":{"maxOutputTokens":7,"candidateCount":2}}`, 50_000, 14},
		{geminiPath, `{"contents":{"parts":{"file_data":{"file_uri":@}}},"generation_config":{"max_output_tokens":7}}`, 50_000, 7},
	} {
		book := newBook()
		req := newRequest(t.Context(), c.path, strings.ReplaceAll(c.request, "@", media))
		body := open(t, meter.Transport(answering("{}"), book), req)

		words := strings.ReplaceAll(c.request, "@", "")
		require.Equal(t, tokens(int64(len(words))+c.allowance, c.most), book.Snapshot().InFlight[0].Usage, c.request)
		require.NoError(t, body.Close())
		require.Equal(t, quarter(words), onlyEntry(t, book).Usage.InputTokens)
	}
}

func TestThePathCanNameTheModel(t *testing.T) {
	failing := provider(http.StatusBadRequest, from(io.MultiReader()))
	for path, model := range map[string]string{
		"/openai/deployments/mine/chat/completions?api-version=1":    "mine",
		"/v1/projects/p/publishers/google/models/g:generateContent/": "g",
		"/v1beta/models/g:1:streamGenerateContent?alt=sse":           "g:1",
	} {
		require.Equal(t, model, billOf(t, failing, path, "{}").Model)
	}
	require.Equal(t, "m", billOf(t, failing, "/openai/deployments/mine/embeddings", inputRequest).Model)
}
