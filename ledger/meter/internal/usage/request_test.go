package usage_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/usage"
)

const (
	chat         = "/v1/chat/completions"
	completions  = "/v1/completions"
	responses    = "/v1/responses"
	messages     = "/v1/messages"
	gemini       = "/v1beta/models/m:generateContent"
	interactions = "/v1beta/interactions"
	invoke       = "/model/m/invoke"
	converse     = "/model/m/converse"
)

// scan takes a path, with or without a host before it. Nothing is sent there.
func scan(t *testing.T, address, body string) *usage.Request {
	t.Helper()
	u, err := url.Parse("https://" + address)
	require.NoError(t, err)
	request, ok := usage.Match(u, nil)
	require.True(t, ok, address)
	request.Scan([]byte(body))
	return &request
}

// limited adds an output limit of 9 to members, in each API's words.
func limited(members string) string {
	return `{"max_tokens":9,"max_output_tokens":9,"generation_config":{"max_output_tokens":9},"inferenceConfig":{"maxTokens":9},` + members + `}`
}

func traits(call ledger.Call) string {
	var words []string
	for _, trait := range []struct {
		word string
		has  bool
	}{
		{"input", call.OpenInput}, {"answers", call.OpenAnswers > 0}, {"unbounded", call.Unbounded},
		{"search", call.Most.Searches > 0}, {"hour", call.Most.CacheWrite1hTokens > 0}, {"fee", call.Unpriced != ""},
		{call.ServiceTier, call.ServiceTier != ""},
	} {
		if trait.has {
			words = append(words, trait.word)
		}
	}
	return strings.Join(words, " ")
}

func TestWhatARequestLeavesOpen(t *testing.T) {
	for _, c := range []struct{ path, members, want string }{
		{chat, `"tools":[{"type":"function"}],"service_tier":"auto","web_search_options":null,"modalities":["text"]`, ""},
		{chat, `"messages":[{"content":[{"image_url":{"url":"a.png"}},{"text":"\"ttl\":\"1h\""}]}]`, ""},
		{chat, `"messages":[{"content":[{"image_url":{"url":"data:application/pdf;base64,AA"}}]}]`, "input"},
		{chat, `"messages":[{"content":[{"file":{"file_id":"f"}}]}]`, "input"},
		{chat, `"messages":[{"content":[{"input_audio":{"data":"AA"}}]}]`, "input fee"},
		{chat, `"modalities":["text","audio"]`, "fee"},
		{chat, `"web_search_options":{}`, "unbounded search"},
		{chat, `"model":"a/b:online"`, "unbounded search"},
		{chat, `"model":"grok-4"`, "answers"},
		{chat, `"service_tier":"fast"`, "priority"},
		{chat, `"service_tier":"Flex"`, "flex"},
		{chat, `"service_tier":"tier-8141"`, "other"},

		{responses, `"previous_response_id":null,"tools":[{"type":"shell","environment":{"type":"local"}},{"type":"tool_search","execution":"client"}]`, ""},
		{responses, `"input":[{"id":"a","content":[{"text":"b"}]},{"id":"c","arguments":""},{"id":"d","encrypted_content":"e"}]`, ""},
		{responses, `"input":[{"content":[{"file_id":"f","type":"input_image"}]}]`, ""},
		{responses, `"input":[{"content":[{"type":"input_image","image_url":"a"},{"type":"input_file","file_id":"f"}]}]`, "input"},
		{responses, `"previous_response_id":"r"`, "input"},
		{responses, `"conversation":{"id":"c"}`, "input"},
		{responses, `"input":[{"id":"a"}]`, "input"},
		{responses, `"input":[{"type":"reasoning","id":"a","summary":[],"content":[],"encrypted_content":null}]`, "input"},
		{responses, `"prompt":{"id":"p"}`, "input unbounded"},
		{responses, `"context_management":[{"type":"compaction"}]`, "unbounded"},
		{responses, `"reasoning":{"mode":"pro"}`, "unbounded"},
		{responses, `"tools":[{"type":"mcp"}]`, "unbounded"},
		{responses, `"tools":[{"type":"not_yet_invented"}]`, "unbounded"},
		{responses, `"input":[{"tools":[{"type":"web_search"}]}]`, "unbounded search"},
		{responses, `"tools":[{"environment":{"type":"container_auto"},"type":"shell"}]`, "unbounded fee"},
		{responses, `"tools":[{"type":"image_generation"}]`, "unbounded fee"},
		{responses, `"prompt_cache_options":{"ttl":"12h"}`, "fee"},
		{responses + "/compact", `"model":"m"`, "unbounded"},

		{messages, `"thread":{"type":"create"},"tools":[{"name":"a"},{"type":"bash_20250124"}],"service_tier":"standard_only"`, ""},
		{messages, `"context_management":{"edits":[{"type":"clear_tool_uses_20250919"}]},"cache_control":{"ttl":"5m"}`, ""},
		{messages, `"messages":[{"content":[{"source":{"type":"url","url":"a"},"type":"image"}]}]`, ""},
		{messages, `"messages":[{"content":[{"source":{"type":"url","url":"a"},"type":"document"}]}]`, "input"},
		{messages, `"thread":{"previous_message_id":"a"}`, "input"},
		{messages, `"system":[{"cache_control":{"ttl" : "1h"}}]`, "hour"},
		{messages, `"speed":"fast","service_tier":"auto"`, "fast"},
		{messages, `"context_management":{"edits":[{"type":"compact_20260112"}]}`, "unbounded"},
		{messages, `"mcp_servers":[{"url":"a"}]`, "unbounded"},
		{messages, `"tools":[{"type":"code_execution_20260120"},{"type":"web_fetch_20260209"}]`, "unbounded"},
		{messages, `"tools":[{"type":"code_execution_20260120"}]`, "unbounded fee"},
		{messages, `"tools":[{"type":"advisor_20260301"}]`, "unbounded fee"},
		{messages, `"inference_geo":"us"`, "fee"},

		{gemini, `"tools":[{"functionDeclarations":[{"name":"a"}],"googleSearch":null}]`, ""},
		{gemini, `"contents":[{"parts":[{"inlineData":{"data":"AA","mimeType":"image/png"}},{"inlineData":{"data":"AA","mimeType":"text/csv"}}]}]`, ""},
		{gemini, `"contents":[{"parts":[{"fileData":{"fileUri":"a","mimeType":"text/csv"}}]}]`, "input"},
		{gemini, `"contents":[{"parts":[{"fileData":{"fileUri":"a","mimeType":"video/mp4"}}]}]`, "input fee"},
		{gemini, `"cachedContent":"c"`, "input"},
		{gemini, `"tools":[{"urlContext":{}}]`, "unbounded"},
		{gemini, `"tools":[{"google_search":{}}]`, "unbounded search"},
		{gemini, `"tools":[{"googleMaps":{}}]`, "unbounded fee"},
		{gemini, `"generationConfig":{"responseModalities":["TEXT","IMAGE"]}`, "fee"},

		{interactions, `"input":[{"type":"user_input","content":[{"type":"text","text":"a"},{"type":"image","uri":"b"}]}]`, ""},
		{interactions, `"input":[{"type":"document","uri":"b"}]`, "input"},
		{interactions, `"previous_interaction_id":"i"`, "input"},
		{interactions, `"agent":"a"`, "unbounded"},
		{interactions, `"tools":[{"type":"file_search"},{"type":"code_execution"}]`, "unbounded"},

		{invoke, `"tools":[{"type":"web_search_20250305"}]`, "unbounded search"},
		{converse, `"messages":[{"content":[{"document":{"source":{"bytes":"AA"}}},{"cachePoint":{"ttl":"1h"}}]}]`, "input hour"},
		{converse, `"serviceTier":{"type":"flex"},"guardrailConfig":{}`, "fee flex"},
	} {
		require.Equal(t, c.want, traits(scan(t, c.path, limited(c.members)).Call()), c.members)
	}
}

func TestACloudTakesItsTierInAHeader(t *testing.T) {
	for path, name := range map[string]string{gemini: "X-Vertex-Ai-Llm-Shared-Request-Type", invoke: "X-Amzn-Bedrock-Service-Tier"} {
		request, _ := usage.Match(&url.URL{Path: path}, http.Header{name: {"priority"}})
		require.Equal(t, "priority", request.Call().ServiceTier)
	}
}

func TestABodyThatCannotBeReadIsUnbounded(t *testing.T) {
	for _, body := range []string{"", "\x1f\x8b{}", `{"max_tokens":9`, `{"max_tokens":9}{}`, `[]`} {
		require.True(t, scan(t, chat, body).Call().Unbounded, body)
	}
}

func TestAnswersAndSearchesAreCounted(t *testing.T) {
	for body, answers := range map[string]int64{
		`{"prompt":"a"}`:                         1,
		`{"prompt":[1,2,3],"n":2}`:               2,
		`{"prompt":[[1,2],[3]],"n":2}`:           4,
		`{"prompt":["a","b"],"n":2,"best_of":5}`: 10,
	} {
		require.Equal(t, answers, scan(t, completions, body).Call().OpenAnswers, body)
		require.Equal(t, 9*answers, scan(t, completions, `{"max_tokens":9,`+body[1:]).Call().Most.OutputTokens, body)
	}
	require.Positive(t, scan(t, completions, `{"max_tokens":1e9,"n":1e9,"prompt":["","","","","","","","","",""]}`).Call().Most.OutputTokens)
	require.EqualValues(t, 5, scan(t, messages, `{"tools":[{"max_uses":5,"type":"web_search_20250305"}]}`).Call().Most.Searches)
}

func TestOnlyAVendorWithNoFallbackCannotReroute(t *testing.T) {
	for _, c := range []struct {
		address, body string
		want          bool
	}{
		{"api.openai.com" + chat, `{}`, false},
		{"eu.api.openai.com:443" + responses, `{}`, false},
		{"api.anthropic.com" + messages, `{"fallbacks":null}`, false},
		{"us-central1-aiplatform.googleapis.com" + gemini, `{}`, false},
		{"api.anthropic.com" + messages, `{"fallbacks":[{"model":"b"}]}`, true},
		{"api.openai.com.gateway.invalid" + chat, `{}`, true},
		{"myapi.openai.com" + chat, `{}`, true},
	} {
		require.Equal(t, c.want, scan(t, c.address, c.body).Call().Rerouted, c)
	}
}

func TestEachProviderCountsInItsOwnWay(t *testing.T) {
	apart := func(input, output int64) ledger.Usage { return ledger.Usage{InputTokens: input, OutputTokens: output} }
	used := ledger.Usage{InputTokens: 100, CacheReadTokens: 60, OutputTokens: 10}
	var nothing ledger.Usage
	for _, c := range []struct {
		address, members         string
		estimate, counted, least ledger.Usage
	}{
		{chat, `"max_tokens":4000`, ledger.Usage{Tokens: 4000}, ledger.Usage{Tokens: 4000}, ledger.Usage{Tokens: 4000}},
		{responses, `"max_output_tokens":9`, ledger.Usage{Tokens: 50}, ledger.Usage{Tokens: 50}, ledger.Usage{Tokens: 50}},
		{"a.openai.azure.com" + chat, `"max_tokens":9`, ledger.Usage{Tokens: 59}, ledger.Usage{Tokens: 59}, ledger.Usage{Tokens: 59}},
		{chat, ``, apart(50, 1024), used, nothing},
		{"openrouter.ai/api" + chat, `"max_tokens":4000`, apart(50, 4000), used, nothing},
		{messages, `"max_tokens":32000`, apart(50, 1024), apart(40, 10), nothing},
		{messages, `"max_tokens":9,"model":"claude-3-5-haiku"`, apart(50, 9), used, nothing},
		{gemini, ``, apart(50, 0), apart(100, 0), nothing},
		{"generativelanguage.googleapis.com/v1beta/openai/chat/completions", `"max_tokens":9`, apart(50, 0), apart(100, 0), nothing},
		{invoke, `"max_tokens":4000`, apart(50, 4000), apart(40, 10), nothing},
		{"/model/us.anthropic.claude-sonnet-4-5-20250929-v1:0/invoke", `"max_tokens":9`, apart(50, 9), apart(40, 50), nothing},
	} {
		call := scan(t, c.address, "{"+c.members+strings.Repeat(" ", 198-len(c.members))+"}").Call()
		if call.Counted == nil {
			call.Counted = func(u ledger.Usage) ledger.Usage { return u }
		}
		require.Equal(t, c.estimate, call.Estimate, c.address)
		require.Equal(t, c.counted, call.Counted(used), c.address)
		require.Equal(t, c.least, call.Counted(nothing), c.address)
	}
}
