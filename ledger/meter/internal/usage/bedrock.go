package usage

import (
	"net/http"
	"strings"

	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// matchBedrock takes /model/ID/METHOD. The ID can be an ARN, with slashes in it.
func (r *Request) matchBedrock(folder, last string, header http.Header) bool {
	_, id, isModel := strings.Cut(strings.TrimSuffix(folder, "/"), "/model/")
	isInvoke := last == "invoke" || last == "invoke-with-response-stream"
	switch {
	case !isModel:
		return false
	case last == "converse" || last == "converse-stream":
		r.api = bedrockConverse
	case isInvoke && strings.Contains(id, "embed"):
		r.api = bedrockEmbeddings
	case isInvoke:
		r.api = bedrockInvoke
	default:
		return false
	}
	r.model, r.modelIsFixed = bedrockModel(id), true
	r.stream = strings.HasSuffix(last, "stream")
	r.openInput = strings.Contains(id, ":prompt/") // a stored one
	r.service = bedrockService(header)
	r.noteGuardrail(value{Size: int64(len(header.Get("X-Amzn-Bedrock-Guardrailidentifier")))})
	return true
}

// bedrockModel returns the name that price tables have, if an ARN ends in one. Other
// ARNs do not show their model, and need rates under the whole ARN.
func bedrockModel(id string) string {
	for _, resource := range [...]string{":foundation-model/", ":inference-profile/"} {
		if _, model, found := strings.Cut(id, resource); found {
			return model
		}
	}
	return id
}

// bedrockService reads the headers that an invoke has both in its request and in its reply.
func bedrockService(header http.Header) (s service) {
	s.setTier(value{Text: []byte(header.Get("X-Amzn-Bedrock-Service-Tier"))})
	s.setSpeed(value{Text: []byte(header.Get("X-Amzn-Bedrock-Performanceconfig-Latency"))})
	return s
}

// An invoke passes the model's own format through. The meter knows Claude's. For any
// other model it takes Bedrock's counts, from the headers or from a stream's last event.
var bedrockInvoke = &api{
	name:  "bedrock.invoke",
	usage: anthropicUsage,
	quota: bedrockQuota,
	request: scan.NewSchema(anyRequest, messagesRequest, converseMedia("messages.content"), requestPaths{
		"max_gen_len|max_completion_tokens":        (*Request).setLimit,
		"inferenceConfig.maxTokens|max_new_tokens": (*Request).setLimit,
		"textGenerationConfig.maxTokenCount":       (*Request).setLimit,
		"n|num_generations":                        (*Request).setChoices,
		"toolConfig":                               (*Request).noteTool,
	}),
	reply: invokeReply,
}

var bedrockEmbeddings = &api{
	name:     bedrockInvoke.name,
	noOutput: true,
	usage:    embeddingUsage,
	quota:    bedrockQuota,
	request:  scan.NewSchema(anyRequest, requestPaths{"inputImage|images": mediaOf(image)}),
	reply:    invokeReply,
}

var invokeReply = scan.NewSchema(anyReply, messagesReply(), under("amazon-bedrock-invocationMetrics", replyPaths{
	"":                          (*Reply).endMetrics,
	"inputTokenCount":           sets(inputCount),
	"outputTokenCount":          sets(outputCount),
	"cacheReadInputTokenCount":  sets(cacheReadCount),
	"cacheWriteInputTokenCount": sets(cacheWriteCount),
}))

// endMetrics prefers Claude's own usage, which tells more.
func (r *Reply) endMetrics(v value) {
	if r.answered && r.final {
		r.report = report{}
	}
	r.endUsage(v)
	r.event.isLast = true
}

// readBedrockHeaders takes the counts of a plain invoke. A usage in the body replaces them.
func (r *Reply) readBedrockHeaders(header http.Header) {
	r.service = bedrockService(header)
	for c, name := range [...]string{
		inputCount:      "X-Amzn-Bedrock-Input-Token-Count",
		outputCount:     "X-Amzn-Bedrock-Output-Token-Count",
		cacheReadCount:  "X-Amzn-Bedrock-Cache-Read-Input-Token-Count",
		cacheWriteCount: "X-Amzn-Bedrock-Cache-Write-Input-Token-Count",
	} {
		if text := header.Get(name); text != "" {
			r.counts[c] = r.count(value{Text: []byte(text)})
		}
	}
	r.reported = r.hasCounts()
	r.fromHeaders = r.reported
}

// A converse stream has its usage in a last event, named metadata. The names are those
// of bedrockruntime's ConverseInput, ConverseOutput and ConverseStreamOutput.
var bedrockConverse = &api{
	name:      "bedrock.converse",
	lastEvent: "metadata",
	usage:     anthropicUsage,
	quota:     bedrockQuota,
	request: scan.NewSchema(anyRequest,
		converseMedia("messages.content"), converseMedia("messages.content.toolResult.content"),
		toolPaths("additionalModelRequestFields.tools"), requestPaths{
			"inferenceConfig.maxTokens":   (*Request).setLimit,
			"serviceTier.type":            (*Request).setTier,
			"performanceConfig.latency":   (*Request).setSpeed,
			"guardrailConfig":             (*Request).noteGuardrail,
			"toolConfig.tools":            (*Request).noteTool,
			"toolConfig.tools.systemTool": both((*Request).noteSystemTool, (*Request).noteUnbounded),

			"additionalModelRequestFields.context_management.edits.type": (*Request).noteCompaction,
		}),
	reply: scan.NewSchema(anyReply, usagePaths("usage"), replyPaths{
		"stopReason":                (*Reply).noteStop,
		"serviceTier.type":          (*Reply).setTier,
		"performanceConfig.latency": (*Reply).setSpeed,

		"delta.text": (*Reply).addText,
		"delta.reasoningContent|toolUse.text|input":                  (*Reply).addText,
		"output.message.content.text":                                (*Reply).addText,
		"output.message.content.reasoningContent.reasoningText.text": (*Reply).addText,
		"output.message.content.toolUse.input":                       (*Reply).addArguments,
	}),
}

func converseMedia(at string) requestPaths {
	paths := requestPaths{}
	for name, m := range map[string]medium{"image": image, "document": document, "audio": audio, "video": video} {
		paths[at+"."+name+".source.bytes"] = mediaOf(m)
		paths[at+"."+name+".source.s3Location.uri"] = mediaOf(m)
	}
	return paths
}

// noteGuardrail takes a guardrail, which is billed by the text that it checks.
func (r *Request) noteGuardrail(v value) { r.noteUnreportedFee(v, "a guardrail") }

// noteSystemTool takes a tool that Bedrock runs, for a fee.
func (r *Request) noteSystemTool(v value) { r.noteUnreportedFee(v, "a system tool") }

// noteUnreportedFee takes a member that asks for what Bedrock bills and leaves out of the usage.
func (r *Request) noteUnreportedFee(v value, what string) {
	if isPresent(v) {
		r.needsFee(what)
		r.feeIsUnreported = true
	}
}

// cacheDetailPaths give the cache's writes by their lifetime (bedrockruntime, CacheDetail).
var cacheDetailPaths = breakdownPaths("cacheDetails", "ttl", "inputTokens", func(r *Reply, s share) {
	if s.name == "1h" {
		r.report.counts[hourWriteCount] = s.count
	}
})
