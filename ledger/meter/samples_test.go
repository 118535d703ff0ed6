package meter_test

import (
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// A sample is a request to the model m, and a whole reply from m-1.
type sample struct {
	name, api, path, request, reply string
	usage                           ledger.Usage
	endsAtEOF                       bool // no event says that it is the last
}

// decoy is answer text that looks like the end of a reply.
const decoy = `"é \"},\"usage\":{\"input_tokens\":9,\"prompt_tokens\":9}}\n\ndata: [DONE]\\"`

var (
	prompt        = `"` + strings.Repeat("Say more. ", 12) + `"`
	chatRequest   = `{"model":"m","max_tokens":50,"messages":[{"role":"user","content":` + prompt + `}]}`
	streamRequest = `{"stream":true,` + chatRequest[1:]
	inputRequest  = `{"model":"m","max_output_tokens":50,"input":` + prompt + `}`
	geminiRequest = `{"contents":[{"parts":[{"text":` + prompt + `}]}],"generationConfig":{"maxOutputTokens":50}}`

	chatUsage  = ledger.Usage{InputTokens: 100, OutputTokens: 40, CacheReadTokens: 60}
	writeUsage = ledger.Usage{InputTokens: 100, OutputTokens: 40, CacheReadTokens: 60, CacheWriteTokens: 30}
)

const (
	chatCounts = `"usage":{"prompt_tokens":100,"completion_tokens":40,"total_tokens":140,` +
		`"prompt_tokens_details":{"cached_tokens":60,"audio_tokens":0},"completion_tokens_details":{"reasoning_tokens":10}}`
	chatReply = `{"model":"m-1","choices":[{"message":{"content":` + decoy + `},"finish_reason":"stop"}],` +
		chatCounts + `,"service_tier":"default"}`

	response = `{"status":"completed","error":null,"model":"m-1","metadata":{"usage":{"input_tokens":999}},` +
		`"output":[{"type":"message","content":[{"text":` + decoy + `}]}],` +
		`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30},"output_tokens":40}}`

	geminiFirst = `{"candidates":[{"content":{"parts":[{"text":` + decoy + `}]}}],` +
		`"usageMetadata":{"promptTokenCount":92,"candidatesTokenCount":12},"modelVersion":"m-1"}`
	geminiLast = `{"candidates":[{"content":{"parts":[{"functionCall":{"args":{"usageMetadata":{"promptTokenCount":9}}}}]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":90,"toolUsePromptTokenCount":10,"cachedContentTokenCount":60,` +
		`"candidatesTokenCount":30,"thoughtsTokenCount":10,"promptTokensDetails":[{"modality":"TEXT","tokenCount":90}]},"modelVersion":"m-1"}`
)

var chatStream = events(
	`{"model":"","choices":[],"prompt_filter_results":[]}`,
	`{"model":"m-1","choices":[{"delta":{"content":`+decoy+`},"finish_reason":null}],"usage":null}`,
	`{"model":"m-1","choices":[{"delta":{},"finish_reason":"stop"}],"usage":null}`,
	`{"model":"m-1","choices":[],`+chatCounts+`}`,
	`[DONE]`)

var samples = []sample{
	{name: "chat", api: "openai.chat", path: chatPath, request: chatRequest, reply: chatReply, usage: chatUsage},
	{name: "chat stream", api: "openai.chat", path: chatPath, request: streamRequest, reply: chatStream, usage: chatUsage},
	{
		name: "chat stream with running counts", api: "openai.chat", path: chatPath, request: streamRequest, usage: tokens(100, 40),
		reply: events(
			`{"model":"m-1","choices":[{"delta":{"content":"a"}}],"usage":{"prompt_tokens":100,"completion_tokens":1}}`,
			`{"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}],"usage":{"prompt_tokens":100,"completion_tokens":40}}`,
			`{"choices":[],"usage":{"prompt_tokens":0,"completion_tokens":0}}`,
			`[DONE]`),
	},
	{name: "responses", api: "openai.responses", path: responsesPath, request: inputRequest, reply: response, usage: writeUsage},
	{
		name: "responses stream", api: "openai.responses", path: responsesPath, request: inputRequest, usage: writeUsage,
		reply: events(
			`{"type":"response.created","response":{"status":"in_progress","model":"m-1","usage":null}}`,
			`{"type":"response.output_text.delta","delta":`+decoy+`}`,
			`{"response":`+response+`,"type":"response.completed"}`),
	},
	{
		name: "embeddings", api: "openai.embeddings", path: embeddingsPath, request: inputRequest, usage: tokens(100, 0),
		reply: `{"data":[{"embedding":[0.5,-1e-3]}],"model":"m-1","usage":{"prompt_tokens":100,"total_tokens":100}}`,
	},
	{
		name: "messages", api: "anthropic.messages", path: messagesPath, request: chatRequest, usage: writeUsage,
		reply: `{"type":"message","model":"m-1","content":[{"text":` + decoy + `},{"input":{"usage":{"input_tokens":999}}}],` +
			`"usage":{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"output_tokens":40,"service_tier":"standard"}}`,
	},
	{
		name: "messages stream", api: "anthropic.messages", path: messagesPath, request: streamRequest, usage: writeUsage,
		reply: "event: message_start\n" + events(`{"type":"message_start","message":{"model":"m-1",`+
			`"usage":{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"output_tokens":1}}}`) +
			"event: ping\n" + events(`{"type": "ping"}`) +
			"event: content_block_delta\n" + events(`{"type":"content_block_delta","delta":{"type":"text_delta","text":`+decoy+`}}`) +
			"event: message_delta\n" + events(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},`+
			`"usage":{"input_tokens":10,"cache_read_input_tokens":null,"output_tokens":40}}`) +
			"event: message_stop\n" + events(`{"type":"message_stop"}`),
	},
	{name: "gemini", api: "gemini.generate", path: geminiPath, request: geminiRequest, reply: geminiLast, usage: chatUsage},
	{
		name: "gemini stream", api: "gemini.generate", path: geminiStreamPath + "?alt=sse", request: geminiRequest, usage: chatUsage,
		reply: events(geminiFirst, geminiLast), endsAtEOF: true,
	},
	{
		name: "gemini array", api: "gemini.generate", path: geminiStreamPath, request: geminiRequest, usage: chatUsage,
		reply: "[" + geminiFirst + "\n,\r\n" + geminiLast + "\n]",
	},
}

func (s sample) isSSE() bool { return s.reply[0] != '{' && s.reply[0] != '[' }

// spellings returns the reply in each way that its format allows it to be written.
func (s sample) spellings() map[string]string {
	all := map[string]string{"as it is": s.reply, "after a BOM": "\uFEFF\n" + s.reply}
	if s.isSSE() {
		all["CRLF"] = strings.ReplaceAll(s.reply, "\n", "\r\n")
		all["CR"] = strings.ReplaceAll(s.reply, "\n", "\r")
		all["no space"] = strings.ReplaceAll(s.reply, "data: {", "data:{")
		all["many lines"] = strings.ReplaceAll(s.reply, `,"`, ",\n: {\"usage\ndata: \"")
		all["no last line end"] = strings.TrimRight(s.reply, "\n")
		all["after junk"] = ": hello\n\ndata: {\"a\":[\"\n\n" + s.reply
	}
	return all
}
