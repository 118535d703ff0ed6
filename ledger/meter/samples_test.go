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

	interactionRequest = `{"model":"m","input":` + prompt + `,"generation_config":{"max_output_tokens":50}}`
	converseRequest    = `{"messages":[{"content":[{"text":` + prompt + `}]}],"inferenceConfig":{"maxTokens":50}}`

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

	messageCounts  = `"usage":{"input_tokens":10,"cache_read_input_tokens":60,"cache_creation_input_tokens":30,"output_tokens":40}`
	converseCounts = `"usage":{"inputTokens":10,"cacheReadInputTokens":60,"cacheWriteInputTokens":30,"outputTokens":40,"totalTokens":140}`

	interaction = `{"model":"m-1","status":"completed","usage":{"total_input_tokens":90,"total_tool_use_tokens":10,"total_cached_tokens":60,` +
		`"total_output_tokens":30,"total_thought_tokens":10,"total_tokens":140,"input_tokens_by_modality":[{"modality":"text","tokens":90}]}}`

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
	{
		name: "completions", api: "openai.completions", path: "/v1/completions", request: streamRequest, usage: chatUsage,
		reply: events(`{"model":"m-1","choices":[{"text":`+decoy+`,"finish_reason":"stop"}]}`, `{"choices":[],`+chatCounts+`}`, `[DONE]`),
	},
	{name: "compact", api: "openai.responses", path: responsesPath + "/compact", request: inputRequest, reply: response, usage: writeUsage},
	{name: "interactions", api: "gemini.interactions", path: "/v1beta/interactions", request: interactionRequest, reply: interaction, usage: chatUsage},
	{
		name: "interactions stream", api: "gemini.interactions", path: "/v1beta/interactions", request: interactionRequest, usage: chatUsage,
		reply: events(
			`{"event_type":"interaction.created","interaction":{"status":"in_progress"}}`,
			`{"event_type":"step.delta","delta":{"type":"text","text":`+decoy+`}}`,
			`{"interaction":`+interaction+`,"event_type":"interaction.completed"}`),
	},
	{
		name: "gemini embeddings", api: "gemini.embeddings", path: "/v1beta/models/m-1:batchEmbedContents", request: geminiRequest, usage: tokens(100, 0),
		reply: `{"embeddings":[{"values":[0.5]}],"usageMetadata":{"promptTokenCount":100,"promptTokenDetails":[{"modality":"TEXT","tokenCount":100}]}}`,
	},
	{
		name: "claude on vertex", api: "anthropic.messages", path: "/v1/publishers/anthropic/models/m-1:rawPredict", request: chatRequest, usage: writeUsage,
		reply: `{"model":"claude",` + messageCounts + `}`,
	},
	{
		name: "mistral on vertex", api: "openai.chat", path: "/v1/publishers/mistralai/models/m-1:streamRawPredict", request: streamRequest, usage: chatUsage,
		reply: strings.ReplaceAll(chatStream, "m-1", "mistral"),
	},
	{
		name: "bedrock invoke", api: "bedrock.invoke", request: chatRequest, reply: `{"model":"claude",` + messageCounts + `}`, usage: writeUsage,
		path: "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fm-1/invoke",
	},
	{
		name: "bedrock invoke stream", api: "bedrock.invoke", path: "/model/m-1/invoke-with-response-stream", request: chatRequest, usage: writeUsage,
		reply: awsChunk(`{"type":"message_start","message":{"model":"claude","usage":{"input_tokens":10,"output_tokens":1}}}`) +
			awsChunk(`{"type":"content_block_delta","delta":{"text":`+decoy+`}}`) +
			awsChunk(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},`+messageCounts+`}`) +
			awsChunk(`{"type":"message_stop","amazon-bedrock-invocationMetrics":{"inputTokenCount":100,"outputTokenCount":40}}`),
	},
	{
		name: "bedrock invoke stream of another model", api: "bedrock.invoke", path: "/model/m-1/invoke-with-response-stream", request: chatRequest,
		reply: awsChunk(`{"generation":"a"}`) + awsChunk(`{"amazon-bedrock-invocationMetrics":{"inputTokenCount":100,"outputTokenCount":40,"firstByteLatency":9}}`),
		usage: tokens(100, 40),
	},
	{
		name: "converse", api: "bedrock.converse", path: "/model/m-1/converse", request: converseRequest, usage: writeUsage,
		reply: `{"output":{"message":{"content":[{"text":` + decoy + `}]}},"stopReason":"end_turn",` + converseCounts + `}`,
	},
	{
		name: "converse stream", api: "bedrock.converse", path: "/model/m-1/converse-stream", request: converseRequest, usage: writeUsage,
		reply: awsEvent("contentBlockDelta", `{"delta":{"text":`+decoy+`},"p":"abc"}`) + awsEvent("messageStop", `{"stopReason":"end_turn"}`) +
			awsEvent("metadata", `{"metrics":{"latencyMs":9},`+converseCounts+`}`),
	},
}

func (s sample) isSSE() bool { return s.reply[0] == 'd' || s.reply[0] == 'e' }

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
