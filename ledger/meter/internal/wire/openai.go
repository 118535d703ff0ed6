package wire

import (
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// A chat stream has usage only if the request asked for it. It then comes in an event
// of its own, after the last finish_reason and before [DONE].
var openAIChat = &api{
	name:           "openai.chat",
	usageComesLast: true,
	usage:          chatUsage,
	request: jsonscan.NewSchema(requestPaths{
		"model":                            (*Request).setModel,
		"stream":                           (*Request).setStream,
		"max_tokens|max_completion_tokens": (*Request).setLimit,
		"n":                                (*Request).setAnswers,
		"tools|functions":                  (*Request).noteTool,

		"messages.content.image_url":               (*Request).addMedia,
		"messages.content.image_url|video_url.url": (*Request).addMedia,
		"messages.content.input_audio.data":        (*Request).addMedia,
		"messages.content.file.file_data|file_id":  (*Request).addMedia,
		"messages.audio.id":                        (*Request).addMedia,
	}),
	reply: jsonscan.NewSchema(anyReply, replyPaths{
		"model":                 (*Reply).setModel,
		"choices":               (*Reply).noteChoice,
		"choices.finish_reason": (*Reply).noteStop,

		"choices.delta|message.content|refusal|reasoning|reasoning_content": (*Reply).addText,
		"choices.delta|message.tool_calls.function|custom.arguments|input":  (*Reply).addText,
		"choices.delta|message.function_call.arguments":                     (*Reply).addText,

		"usage":                   (*Reply).endUsage,
		"usage.prompt_tokens":     (*Reply).setInput,
		"usage.completion_tokens": (*Reply).setOutput,
		"usage.total_tokens":      (*Reply).setTotal,

		"usage.prompt_tokens_details.cached_tokens":      (*Reply).setCacheRead,
		"usage.prompt_tokens_details.cache_write_tokens": (*Reply).setCacheWrite,

		"usage.prompt_tokens_details|completion_tokens_details.audio_tokens|image_tokens": (*Reply).unpricedIfPositive,

		"choices.delta|message.annotations.url_citation": (*Reply).unpricedIfPresent, // a search
		"service_tier": unpricedTier,
	}),
}

// Embeddings are never streamed. Their usage comes last, after megabytes of numbers.
var openAIEmbeddings = &api{
	name:     "openai.embeddings",
	noOutput: true,
	usage:    func(c *counts) ledger.Usage { return ledger.Usage{InputTokens: c.input} },
	request:  jsonscan.NewSchema(requestPaths{"model": (*Request).setModel}),
	reply: jsonscan.NewSchema(anyReply, replyPaths{
		"model":                            (*Reply).setModel,
		"usage":                            (*Reply).endUsage,
		"usage.prompt_tokens|total_tokens": (*Reply).setInput, // some servers give only one
	}),
}

// A responses stream has usage only in its last event, which repeats the whole response.
var openAIResponses = &api{
	name:  "openai.responses",
	usage: openAIUsage,
	request: jsonscan.NewSchema(requestPaths{
		"model":             (*Request).setModel,
		"stream":            (*Request).setStream,
		"max_output_tokens": (*Request).setLimit,
		"tools":             (*Request).noteTool,

		"input.content|output.image_url|file_data|file_url|file_id": (*Request).addMedia,

		"input.content.input_audio.data": (*Request).addMedia,
		"input.result":                   (*Request).addMedia, // an image that the model made earlier
	}),
	reply: jsonscan.NewSchema(anyReply, responsePaths(""), responsePaths("response."), replyPaths{
		// A stream's closing events repeat the text, so only its deltas count.
		"delta":                       (*Reply).addText,
		"output.content|summary.text": (*Reply).addText,
		"output.arguments|input":      (*Reply).addText,

		"item.type": unpricedTool,
		"status":    (*Reply).setStatus,
	}),
}

// responsePaths are those of a response, which is the whole of a plain reply and a
// member of a stream's events.
func responsePaths(at string) replyPaths {
	details := at + "usage.input_tokens_details."
	return replyPaths{
		at + "model":               (*Reply).setModel,
		at + "service_tier":        unpricedTier,
		at + "output.type":         unpricedTool,
		at + "usage":               (*Reply).endUsage,
		at + "usage.input_tokens":  (*Reply).setInput,
		at + "usage.output_tokens": (*Reply).setOutput,

		details + "cached_tokens":                             (*Reply).setCacheRead,
		details + "cache_write_tokens":                        (*Reply).setCacheWrite,
		details + "audio_tokens|image_tokens":                 (*Reply).unpricedIfPositive,
		details + "cache_write_tokens_details.ttl_12h_tokens": (*Reply).unpricedIfPositive,
	}
}

var (
	// The standard tier goes by several names among the servers that speak these APIs.
	unpricedTier = unpricedUnless("default", "auto", "standard", "on_demand")
	// These tools have a fee for each use. The others cost only their tokens.
	unpricedTool = unpricedIf("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call")
)

func (r *Reply) setTotal(v value) { r.raise(&r.counts.total, v) }

func (r *Reply) noteChoice(v value) {
	if v.Kind == jsonscan.Object {
		r.event.hasChoice = true
	}
}

// setStatus notices a background response, whose usage comes only to a later GET.
func (r *Reply) setStatus(v value) {
	if r.framing == oneObject {
		r.queued = v.Is("queued") || v.Is("in_progress")
	}
}

// openAIUsage adds nothing: the input includes the cache, and the output the reasoning.
func openAIUsage(c *counts) ledger.Usage {
	return ledger.Usage{
		InputTokens:      c.input,
		OutputTokens:     c.output,
		CacheReadTokens:  c.cacheRead,
		CacheWriteTokens: c.cacheWrite,
	}
}

// chatUsage allows for servers that imitate the API and count reasoning in the total alone.
func chatUsage(c *counts) ledger.Usage {
	u := openAIUsage(c)
	if c.input > 0 {
		u.OutputTokens = max(c.output, c.total-c.input)
	}
	return u
}
