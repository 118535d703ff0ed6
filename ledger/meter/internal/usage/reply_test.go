package usage_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

// bill returns the bill for a reply of one object, or for a stream of several, without its model.
func bill(t *testing.T, path, request string, objects ...string) ledger.Reply {
	t.Helper()
	reply := scan(t, path, request).NewReply(nil)
	if len(objects) == 1 {
		reply.Feed([]byte(objects[0]))
	} else {
		reply.Feed([]byte("data: " + strings.Join(objects, "\n\ndata: ") + "\n\n"))
	}
	got := reply.Bill(io.ErrUnexpectedEOF)
	got.Model = ""
	return got
}

func tokens(input, output, read, written int64) ledger.Usage {
	return ledger.Usage{InputTokens: input, OutputTokens: output, CacheReadTokens: read, CacheWriteTokens: written}
}

func TestCachedTokensAreFoundUnderAnyName(t *testing.T) {
	for members, want := range map[string]ledger.Usage{
		`"cached_tokens":60`:     tokens(100, 5, 60, 0),
		`"num_cached_tokens":60`: tokens(100, 5, 60, 0),
		`"prompt_cache_hit_tokens":60,"prompt_cache_miss_tokens":40`:                          tokens(100, 5, 60, 0),
		`"cache_read_input_tokens":60,"prompt_tokens_details":{"cached_tokens":0}`:            tokens(100, 5, 60, 0),
		`"cache_creation_input_tokens":60,"total_tokens":105`:                                 tokens(100, 5, 0, 60),
		`"cache_read_input_tokens":60,"cache_creation_input_tokens":7,"total_tokens":172`:     tokens(167, 5, 60, 7),
		`"cache_read_input_tokens":60,"cache_creation_input_tokens":7,"total_tokens":112`:     tokens(107, 5, 60, 7),
		`"cache_read_input_tokens":600,"total_tokens":105`:                                    tokens(700, 5, 600, 0),
		`"cached_tokens":60,"reasoning_tokens":9,"total_tokens":174`:                          tokens(160, 14, 60, 0),
		`"cached_tokens":60,"reasoning_tokens":60,"total_tokens":165`:                         tokens(100, 65, 60, 0),
		`"queue_time":0.1,"new_tokens":0,"id":"a","prompt_tokens_details":{"image_tokens":9}`: tokens(100, 5, 0, 0),
	} {
		counts := `"usage":{"prompt_tokens":100,"completion_tokens":5,` + members + `}`
		require.Equal(t, ledger.Reply{Usage: want}, bill(t, chat, "{}", `{`+counts+`}`), members)
		require.Equal(t, ledger.Reply{Usage: want}, bill(t, chat, "{}", `{"choices":[{"finish_reason":"stop",`+counts+`}]}`, "[DONE]"), members)
		require.Equal(t, ledger.Reply{Usage: want}, bill(t, chat, "{}", `{"choices":[{"finish_reason":"stop"}],"x_groq":{`+counts+`}}`, "[DONE]"), members)
	}
}

func TestALaterCountStandsAndAZeroDoesNot(t *testing.T) {
	for last, want := range map[string]ledger.Usage{
		`"input_tokens":10,"cache_read_input_tokens":110`:  tokens(120, 5, 110, 0),
		`"input_tokens":0,"cache_read_input_tokens":120`:   tokens(120, 5, 120, 0),
		`"input_tokens":0,"cache_read_input_tokens":0`:     tokens(120, 5, 20, 0),
		`"input_tokens":0,"cache_read_input_tokens":20`:    tokens(120, 5, 20, 0),
		`"input_tokens":null,"cache_read_input_tokens":30`: tokens(130, 5, 30, 0),
	} {
		got := bill(t, messages, "{}", `{"message":{"usage":{"input_tokens":100,"cache_read_input_tokens":20,"output_tokens":9}}}`,
			`{"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":5,`+last+`}}`)
		require.Equal(t, ledger.Reply{Usage: want}, got, last)
	}
	got := bill(t, chat, "{}", `{"usage":{"prompt_tokens":9,"completion_tokens":9,"total_tokens":18}}`, `{"usage":{"completion_tokens":5}}`, "[DONE]")
	require.Equal(t, ledger.Reply{Usage: tokens(9, 5, 0, 0)}, got)
}

func TestADoubtMarksTheCallAndKeepsItsCounts(t *testing.T) {
	for _, c := range []struct{ path, reply string }{
		{chat, `{"usage":{"prompt_tokens":7,"magic_tokens":1}}`},
		{chat, `{"usage":{"prompt_tokens":7,"prompt_tokens_details":{"magic":{"tokens":[1]}}}}`},
		{chat, `{"usage":{"prompt_tokens":7,"cost":0}}`},
		{chat, `{"usage":{"prompt_tokens":7,"cost":-1}}`},
		{chat, `{"usage":{"prompt_tokens":7,"cost":0.1,"is_byok":true}}`},
		{messages, `{"usage":{"input_tokens":7,"server_tool_use":{"magic_requests":1}}}`},
		{messages, `{"usage":{"input_tokens":7,"iterations":[{"type":"message"},{"type":"fallback_message"}]}}`},
		{gemini, `{"usageMetadata":{"promptTokenCount":7,"magicTokenCount":1}}`},
	} {
		require.Equal(t, ledger.Reply{Usage: tokens(7, 0, 0, 0), Doubtful: true}, bill(t, c.path, "{}", c.reply), c.reply)
	}
	require.True(t, bill(t, chat, "{}", `{"usage":{"prompt_tokens":7,"cached_tokens":5,"cache_write_tokens":90}}`).Doubtful)
	require.True(t, bill(t, chat, `{"n":2}`, `{"choices":[{"usage":{"prompt_tokens":7}}]}`).Estimated)

	unconfirmed := bill(t, chat, `{"service_tier":"flex"}`, `{"usage":{"prompt_tokens":7}}`)
	require.Equal(t, ledger.Reply{Usage: tokens(7, 0, 0, 0), ServiceTier: "flex", Estimated: true}, unconfirmed)
}

func TestAStatedCostIsTheBill(t *testing.T) {
	for members, cost := range map[string]ledger.Money{
		`"cost":0.05,"magic_tokens":1`: 50_000_000,
		`"cost":1.2345678e-5`:          12_346,
		`"cost":0,"is_byok":false`:     0,
		`"cost":0.05,"is_byok":false,"cost_details":{"upstream_inference_cost":0.05}`: 50_000_000,
		`"cost":0.05,"is_byok":true,"cost_details":{"upstream_inference_cost":1}`:     1_050_000_000,
		`"cost":{"request_cost":0.005,"total_cost":0.006}`:                            6_000_000,
		`"cost_in_usd_ticks":37756000`:                                                3_775_600,
	} {
		got := bill(t, chat, "{}", `{"usage":{"prompt_tokens":7,`+members+`}}`)
		require.Equal(t, ledger.Reply{Usage: tokens(7, 0, 0, 0), Stated: true, Cost: cost}, got, members)
	}
	cut := bill(t, chat, "{}", `{"choices":[{}],"usage":{"prompt_tokens":7,"cost":0.05}}`, `{"choices":[{}]}`)
	require.False(t, cut.Stated)
}

func TestARefusalInAStreamIsFreeUntilSomethingIsUsed(t *testing.T) {
	for _, c := range []struct{ path, event string }{
		{responses, `{"type":"error","code":"rate_limit_exceeded"}`},
		{responses, `{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded"}}}`},
		{messages, `{"type":"error","error":{"type":"overloaded_error"}}`},
		{gemini, `{"error":{"status":"RESOURCE_EXHAUSTED"}}`},
		{chat, `{"error":{"code":429}}`},
	} {
		got := bill(t, c.path, "{}", `{}`, c.event)
		require.Error(t, got.Err)
		require.Equal(t, ledger.Reply{Err: got.Err, Refused: true}, got, c.event)
	}
	got := bill(t, messages, "{}", `{"message":{"usage":{"input_tokens":7}}}`, `{"error":{"type":"overloaded_error"}}`)
	require.Equal(t, ledger.Reply{Err: got.Err, Refused: true, Usage: tokens(7, 0, 0, 0), Estimated: true}, got)

	got = bill(t, responses, "{}", `{}`, `{"type":"error","error":{"type":"insufficient_quota"}}`)
	require.Equal(t, ledger.Reply{Err: got.Err, Permanent: true}, got)
}

func TestOnlySomeOfClaudesRefusalsAreFree(t *testing.T) {
	for _, c := range []struct {
		details, output string
		isFree          bool
	}{
		{`{"category":"cyber"}`, "0", true},
		{`{"category":null}`, "0", true},
		{`{"category":"cyber"}`, "3", false},
		{`{"category":"bio"}`, "0", false},
		{`null`, "0", false},
	} {
		stop, counts := `"stop_reason":"refusal","stop_details":`+c.details, `"usage":{"input_tokens":7,"output_tokens":`+c.output+`}`
		plain := bill(t, messages, "{}", `{`+stop+`,`+counts+`}`)
		streamed := bill(t, messages, "{}", `{"message":{"usage":{"input_tokens":7,"output_tokens":1}}}`, `{"delta":{`+stop+`},`+counts+`}`)
		for _, got := range []ledger.Reply{plain, streamed} {
			require.Equal(t, c.isFree, got.Stated, c)
			require.Zero(t, got.Cost)
			require.EqualValues(t, 7, got.Usage.InputTokens)
		}
	}
}

func TestWhatHasARateIsCountedAndTheRestIsMarked(t *testing.T) {
	const (
		search  = `{"type":"web_search_call","action":{"type":"search"}}`
		page    = `{"action":{"type":"open_page"},"type":"web_search_call"}`
		counts  = `"usage":{"input_tokens":7}`
		prompt  = `"usageMetadata":{"promptTokenCount":7}`
		queries = `"candidates":[{"finishReason":"STOP","groundingMetadata":{"webSearchQueries":["a","","b"]}}],` + prompt
	)
	plain := ledger.Reply{Usage: tokens(7, 0, 0, 0)}
	unpriced := ledger.Reply{Usage: plain.Usage, Unpriced: true}
	searched := func(n int64) ledger.Reply { return ledger.Reply{Usage: ledger.Usage{InputTokens: 7, Searches: n}} }
	hour := ledger.Reply{Usage: ledger.Usage{InputTokens: 7, CacheWriteTokens: 5, CacheWrite1hTokens: 3}}
	for _, c := range []struct {
		path  string
		reply []string
		want  ledger.Reply
	}{
		{messages, []string{`{"usage":{"input_tokens":2,"cache_creation":{"ephemeral_5m_input_tokens":2,"ephemeral_1h_input_tokens":3}}}`}, hour},
		{converse, []string{`{"usage":{"inputTokens":2,"cacheWriteInputTokens":5,"cacheDetails":[{"inputTokens":3,"ttl":"1h"},{"inputTokens":2,"ttl":"5m"}]}}`}, hour},
		{messages, []string{`{"usage":{"input_tokens":7,"server_tool_use":{"web_search_requests":2,"web_fetch_requests":1}}}`}, searched(2)},
		{responses, []string{`{"output":[` + search + `,` + page + `,` + search + `],` + counts + `}`}, searched(2)},
		{responses, []string{`{"output":[` + search + `],"tool_usage":{"web_search":{"num_requests":3}},` + counts + `}`}, searched(3)},
		{responses, []string{
			`{"type":"response.output_item.added","item":` + search + `}`, `{"item":` + search + `,"type":"response.output_item.done"}`,
			`{"type":"response.completed","response":{"output":[` + search + `],` + counts + `}}`,
		}, searched(1)},
		{gemini, []string{`{` + queries + `}`, `{` + queries + `}`}, searched(2)},
		{"/models/gemini-2.5-pro:generateContent", []string{`{` + queries + `}`}, searched(1)},
		{interactions, []string{`{"usage":{"total_input_tokens":7,"grounding_tool_count":[{"type":"google_search","count":2}]}}`}, searched(2)},
		{messages, []string{`{"usage":{"input_tokens":7,"speed":"fast","service_tier":"standard"}}`}, ledger.Reply{Usage: plain.Usage, ServiceTier: "fast"}},
		{gemini, []string{`{"usageMetadata":{"promptTokenCount":7,"trafficType":"ON_DEMAND_FLEX"}}`}, ledger.Reply{Usage: plain.Usage, ServiceTier: "flex"}},
		{gemini, []string{`{"usageMetadata":{"promptTokenCount":7,"promptTokensDetails":[{"modality":"IMAGE","tokenCount":7}]}}`}, plain},
		{responses, []string{`{"output":[{"type":"shell_call","environment":{"type":"local"}}],` + counts + `}`}, plain},
		{"/models/text-embedding-005:predict", []string{`{"predictions":[{"embeddings":{"statistics":{"token_count":3}}},{"embeddings":{"statistics":{"token_count":4}}}]}`}, plain},
		{responses, []string{`{"output":[{"type":"shell_call","environment":{"type":"container_reference"}}],` + counts + `}`}, unpriced},
		{gemini, []string{`{"candidates":[{"groundingMetadata":{"groundingChunks":[{"maps":{}}]}}],` + prompt + `}`}, unpriced},
		{gemini, []string{`{"candidates":[{"groundingMetadata":{"imageSearchQueries":["a"]}}],` + prompt + `}`}, unpriced},
		{messages, []string{`{"container":{"id":"c"},` + counts + `}`}, unpriced},
	} {
		require.Equal(t, c.want, bill(t, c.path, "{}", c.reply...), c.reply)
	}
	require.Equal(t, plain, bill(t, chat, `{"service_tier":"priority"}`, `{"service_tier":"default",`+counts+`}`))
}

func TestBedrocksHeadersCountWhereTheBodyDoesNot(t *testing.T) {
	header := http.Header{"X-Amzn-Bedrock-Input-Token-Count": {"7"}, "X-Amzn-Bedrock-Output-Token-Count": {"3"}}
	for body, want := range map[string]ledger.Usage{
		`{"generation":"a"}`: tokens(7, 3, 0, 0),
		`{"usage":{"prompt_tokens":7,"completion_tokens":3,"cached_tokens":2}}`: tokens(7, 3, 2, 0),
	} {
		reply := scan(t, invoke, "{}").NewReply(header)
		reply.Feed([]byte(body))
		require.Equal(t, ledger.Reply{Usage: want}, reply.Bill(nil))
	}
}
