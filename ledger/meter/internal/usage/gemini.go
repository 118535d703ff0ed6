package usage

import (
	"hash/crc32"
	"net/http"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

const geminiHost = "generativelanguage.googleapis.com"

// matchGoogle takes the paths of the Gemini API and of Vertex, which end in MODEL:METHOD.
func (r *Request) matchGoogle(folder, last string, header http.Header) bool {
	colon := strings.LastIndexByte(last, ':') // a model's name may have one too
	if colon < 0 {
		return false
	}
	model, method := last[:colon], last[colon+1:]
	isRaw := (method == "rawPredict" || method == "streamRawPredict") && model != "count-tokens"
	switch {
	case method == "generateContent" || method == "streamGenerateContent":
		r.api = gemini
	case method == "embedContent" || method == "batchEmbedContents":
		r.api = geminiEmbeddings
	case method == "predict" && strings.Contains(model, "embedding") && !strings.HasPrefix(model, "multimodal"):
		r.api = geminiEmbeddings // the multimodal models charge by the image and the second
	case isRaw && strings.Contains(folder, "/publishers/anthropic/"): // anthropic-sdk-go, package vertex
		r.api = anthropic
	case isRaw:
		r.api = openAIChat
	default:
		return false
	}
	r.model = model
	r.modelIsFixed = isRaw && strings.Contains(folder, "/publishers/") // and not an endpoint's number
	r.stream = strings.HasPrefix(method, "stream")
	r.setTier(value{Text: []byte(header.Get("X-Vertex-Ai-Llm-Shared-Request-Type"))})
	return true
}

// A request may spell each name in either of two ways. A reply uses only the first.
const (
	geminiConfig = "generationConfig|generation_config."
	geminiParts  = "contents|systemInstruction|system_instruction.parts"
	geminiSearch = "tools.googleSearch|google_search|googleSearchRetrieval|google_search_retrieval"
)

// Each event of a Gemini stream has the form of a plain reply, with cumulative counts.
// Its limit covers thinking too: reports to Google's Python SDK show thinking that uses it all up.
var gemini = &api{
	name:  "gemini.generate",
	usage: geminiUsage,
	quota: geminiQuota,
	request: scan.NewSchema(anyRequest,
		geminiPartPaths(geminiParts), geminiPartPaths(geminiParts+".functionResponse|function_response.parts"), requestPaths{
			"serviceTier|service_tier": (*Request).setTier,

			"cachedContent|cached_content|continuationToken|continuation_token": (*Request).noteStored,

			geminiConfig + "maxOutputTokens|max_output_tokens":      (*Request).setLimit,
			geminiConfig + "candidateCount|candidate_count":         (*Request).setChoices,
			geminiConfig + "responseModalities|response_modalities": noteOutputMedium,
			geminiConfig + "routingConfig|routing_config":           (*Request).noteFallback,

			// A tool's kind is the name of its member (genai, Tool).
			"tools":   (*Request).noteTool,
			"tools.*": (*Request).noteUnbounded,
			"tools.functionDeclarations|function_declarations": (*Request).noteTool,
			"tools.computerUse|computer_use":                   func(r *Request, _ value) { r.allowance += builtInAllowance },

			geminiSearch: (*Request).noteSearch,
			geminiSearch + ".searchTypes|search_types.imageSearch|image_search": feeIf(isPresent, "an image search"),
			"tools.googleMaps|google_maps|retrieval":                            groundingWithFee,
			"tools.enterpriseWebSearch|enterprise_web_search":                   groundingWithFee,
			"tools.parallelAiSearch|exaAiSearch":                                groundingWithFee,
		}),
	// No event says that it is a stream's last: usage can follow a finishReason.
	reply: scan.NewSchema(anyReply, errorPaths, geminiUsagePaths, replyPaths{
		"modelVersion":               (*Reply).setModel,
		"candidates.finishReason":    (*Reply).noteStop,
		"promptFeedback.blockReason": (*Reply).noteBlocked,

		"candidates.content.parts.text":                (*Reply).addText,
		"candidates.content.parts.executableCode.code": (*Reply).addText,
		"candidates.content.parts.functionCall.args":   (*Reply).addArguments,

		"candidates.groundingMetadata.webSearchQueries":                    (*Reply).addQuery,
		"candidates.groundingMetadata.imageSearchQueries|retrievalQueries": (*Reply).unpricedIfPresent,
		"candidates.groundingMetadata.groundingChunks.maps":                (*Reply).unpricedIfPresent,
	}),
}

func geminiPartPaths(parts string) requestPaths {
	return partPaths(parts+".inlineData|inline_data|fileData|file_data", []string{"mimeType|mime_type"}, "data", "fileUri|file_uri")
}

// groundingWithFee takes a tool that has a fee other than that of a web search.
var groundingWithFee = both((*Request).noteUnbounded, feeIf(isPresent, "grounding in maps or in another index than Google Search"))

var geminiUsagePaths = under("usageMetadata",
	breakdownPaths("promptTokensDetails|promptTokenDetails", "modality", "tokenCount", (*Reply).noteInputMedium),
	breakdownPaths("candidatesTokensDetails", "modality", "tokenCount", (*Reply).noteOutputMedium),
	replyPaths{
		"":  (*Reply).endUsage,
		"*": (*Reply).noteUnknown,

		"promptTokenCount":        sets(promptCount),
		"cachedContentTokenCount": sets(cacheReadCount),
		"candidatesTokenCount":    sets(outputCount),
		"toolUsePromptTokenCount": sets(toolPromptCount),
		"thoughtsTokenCount":      sets(thoughtCount),
		"totalTokenCount":         sets(totalCount),
		"serviceTier|trafficType": (*Reply).setTier,

		"cacheTokensDetails|toolUsePromptTokensDetails|pydantic_ai_gateway": ignore,
	})

// geminiUsage adds the tools' prompts and the thoughts, which Gemini counts apart.
// Cached tokens are in the prompt's count already.
func geminiUsage(c *counts) ledger.Usage {
	return c.usageOf(c[promptCount]+c[toolPromptCount], c[outputCount]+c[thoughtCount])
}

// noteInputMedium lets images and documents pass, which cost what text does, except in an embedding.
func (r *Reply) noteInputMedium(s share) {
	m := mediumOf([]byte(s.name))
	r.unpriced = r.unpriced || m == audio || m == video || m == image && r.request.api.noOutput
}

func (r *Reply) noteOutputMedium(s share) {
	r.unpriced = r.unpriced || mediumOf([]byte(s.name)).hasOwnOutputPrice()
}

// noteBlocked takes the reason why a prompt gets no answers at all.
func (r *Reply) noteBlocked(v value) {
	if isWord(v) {
		r.answered = true
	}
}

// maxQueries is how many queries are told apart. Any more count each time that they come.
const maxQueries = 256

// addQuery counts each query once, since a stream may repeat it. It keeps only a checksum.
func (r *Reply) addQuery(v value) {
	sum := crc32.ChecksumIEEE(v.Text)
	if !isPresent(v) || slices.Contains(r.queries, sum) {
		return
	}
	if len(r.queries) < maxQueries {
		r.queries = append(r.queries, sum)
	}
	r.searches = r.billedQueries(r.searches + 1)
}

// billedQueries follows Google's "Grounding with Google Search": from Gemini 3 on, each
// distinct query that is not empty is billed. Older models bill a prompt as one.
func (r *Reply) billedQueries(queries int64) int64 {
	if model := r.request.model + r.model; strings.Contains(model, "gemini-1") || strings.Contains(model, "gemini-2") {
		return min(queries, 1)
	}
	return queries
}

// geminiEmbeddings covers :embedContent, :batchEmbedContents and Vertex's :predict, which
// gives a count with each embedding in place of a usage (genai, Models.embedContent).
var geminiEmbeddings = &api{
	name:     "gemini.embeddings",
	noOutput: true,
	usage:    embeddingUsage,
	quota:    geminiQuota,
	request:  scan.NewSchema(anyRequest, geminiPartPaths("content.parts"), geminiPartPaths("requests.content.parts")),
	reply: scan.NewSchema(anyReply, errorPaths, geminiUsagePaths, replyPaths{
		"predictions.embeddings.statistics.token_count": (*Reply).addEmbedded,
	}),
}

func (r *Reply) addEmbedded(v value) {
	r.counts[inputCount] += r.count(v)
	r.reported = true
}

const interactionsName = "gemini.interactions"

// An interactions stream ends with an event that holds the interaction and its usage.
// The names are those of genai's package interactions/models/interactions.
var geminiInteractions = &api{
	name:  interactionsName,
	usage: geminiUsage,
	quota: geminiQuota,
	request: scan.NewSchema(anyRequest, toolPaths("tools"),
		contentPaths("input"), contentPaths("input.content|result"), requestPaths{
			"model":        (*Request).setModel,
			"agent":        both((*Request).setModel, (*Request).noteUnbounded), // it runs until it is done
			"stream":       (*Request).setStream,
			"service_tier": (*Request).setTier,
			"environment":  (*Request).noteUnbounded,

			"generation_config.max_output_tokens": (*Request).setLimit,
			"response_modalities":                 noteOutputMedium,
			"response_format.type":                noteOutputMedium,

			"previous_interaction_id|cached_content|continuation_token": (*Request).noteStored,
		}),
	reply: scan.NewSchema(anyReply, errorPaths, interactionPaths, under("interaction", interactionPaths), replyPaths{
		"event_type": (*Reply).setEventType,
		"status":     (*Reply).setStatus,

		"delta.text|arguments":       (*Reply).addText,
		"delta.content.text":         (*Reply).addText,
		"steps.content|summary.text": (*Reply).addText,
		"steps.arguments":            (*Reply).addArguments,
	}),
}

var interactionPaths = join(
	replyPaths{"model": (*Reply).setModel, "service_tier": (*Reply).setTier},
	under("usage",
		breakdownPaths("input_tokens_by_modality", "modality", "tokens", (*Reply).noteInputMedium),
		breakdownPaths("output_tokens_by_modality", "modality", "tokens", (*Reply).noteOutputMedium),
		breakdownPaths("grounding_tool_count", "type", "count", (*Reply).noteGrounding),
		replyPaths{
			"":  (*Reply).endUsage,
			"*": (*Reply).noteUnknown,

			"total_input_tokens":    sets(promptCount),
			"total_cached_tokens":   sets(cacheReadCount),
			"total_output_tokens":   sets(outputCount),
			"total_tool_use_tokens": sets(toolPromptCount),
			"total_thought_tokens":  sets(thoughtCount),

			"total_tokens|initial_input_tokens|cached_tokens_by_modality|tool_use_tokens_by_modality": ignore,
		}))

func (r *Reply) noteGrounding(s share) {
	if s.name == "google_search" {
		r.searches = r.billedQueries(s.count)
	} else {
		r.unpriced = true
	}
}

func contentPaths(at string) requestPaths {
	return partPaths(at, []string{"type|mime_type"}, "data", "uri")
}
