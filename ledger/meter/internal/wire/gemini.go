package wire

import (
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// A request may spell each name in either of two ways. A reply uses only the first.
const (
	geminiConfig = "generationConfig|generation_config."
	geminiParts  = "contents|systemInstruction|system_instruction.parts."
	geminiMedia  = "inlineData|inline_data|fileData|file_data.data|fileUri|file_uri"
)

// Each event of a Gemini stream has the form of a plain reply, with cumulative counts.
var gemini = &api{
	name:  "gemini.generate",
	usage: geminiUsage,
	request: jsonscan.NewSchema(requestPaths{
		"tools": (*Request).noteTool,

		geminiConfig + "maxOutputTokens|max_output_tokens": (*Request).setLimit,
		geminiConfig + "candidateCount|candidate_count":    (*Request).setAnswers,

		geminiParts + geminiMedia: (*Request).addMedia,
		geminiParts + "functionResponse|function_response.parts." + geminiMedia: (*Request).addMedia,
	}),
	// No event says that it is a stream's last: usage can follow a finishReason.
	reply: jsonscan.NewSchema(anyReply, replyPaths{
		"modelVersion":               (*Reply).setModel,
		"candidates.finishReason":    (*Reply).noteStop,
		"promptFeedback.blockReason": (*Reply).noteBlocked,

		"candidates.content.parts.text":                (*Reply).addText,
		"candidates.content.parts.executableCode.code": (*Reply).addText,
		"candidates.content.parts.functionCall.args":   (*Reply).addArguments,

		"usageMetadata":                         (*Reply).endUsage,
		"usageMetadata.promptTokenCount":        (*Reply).setPrompt,
		"usageMetadata.cachedContentTokenCount": (*Reply).setCacheRead,
		"usageMetadata.candidatesTokenCount":    (*Reply).setOutput,
		"usageMetadata.toolUsePromptTokenCount": func(r *Reply, v value) { r.raise(&r.counts.toolPrompt, v) },
		"usageMetadata.thoughtsTokenCount":      func(r *Reply, v value) { r.raise(&r.counts.thoughts, v) },

		"usageMetadata.promptTokensDetails|candidatesTokensDetails":            (*Reply).endModality,
		"usageMetadata.promptTokensDetails|candidatesTokensDetails.modality":   (*Reply).setModality,
		"usageMetadata.promptTokensDetails|candidatesTokensDetails.tokenCount": (*Reply).setModalityCount,

		"usageMetadata.serviceTier": unpricedUnless("standard", "unspecified"),
		"usageMetadata.trafficType": unpricedUnless("ON_DEMAND", "TRAFFIC_TYPE_UNSPECIFIED"),

		"candidates.groundingMetadata.webSearchQueries|retrievalQueries": (*Reply).unpricedIfPresent,
	}),
}

// geminiUsage adds the tools' prompts and the thoughts, which Gemini counts apart.
// Cached tokens are in the prompt's count already.
func geminiUsage(c *counts) ledger.Usage {
	return ledger.Usage{
		InputTokens:     c.input + c.toolPrompt,
		OutputTokens:    c.output + c.thoughts,
		CacheReadTokens: c.cacheRead,
	}
}

// setPrompt keeps the latest count, not the largest. A stream's early events can give
// a higher one than its last, which is the one that is billed.
func (r *Reply) setPrompt(v value) {
	if count := r.count(v); count > 0 {
		r.counts.input = count
	}
}

// noteBlocked takes the reason why a prompt gets no answers at all.
func (r *Reply) noteBlocked(v value) {
	if isWord(v) {
		r.answered = true
	}
}

// A modality is the current line of a breakdown of tokens.
type modality struct {
	isMedia bool
	tokens  int64
}

func (r *Reply) setModality(v value) {
	r.counts.modality.isMedia = v.Is("AUDIO") || v.Is("IMAGE") || v.Is("VIDEO")
}

func (r *Reply) setModalityCount(v value) { r.counts.modality.tokens, _ = parseCount(v) }

// endModality needs the count too, since a silent video lists audio with no tokens.
func (r *Reply) endModality(value) {
	if r.counts.modality.isMedia && r.counts.modality.tokens > 0 {
		r.unpriced = true
	}
	r.counts.modality = modality{}
}
