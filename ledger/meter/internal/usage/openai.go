package usage

import (
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// A chat stream has usage only if the request asked for it. It then comes in an event
// of its own, after the last finish_reason and before [DONE].
var openAIChat = &api{
	name:           "openai.chat",
	usageComesLast: true,
	usage:          openAIUsage,
	quota:          openAIQuota,
	reply:          chatReply,
	request: scan.NewSchema(anyRequest, openAIRequest, toolPaths("tools"), requestPaths{
		"max_tokens|max_completion_tokens": (*Request).setLimit,
		"n":                                (*Request).setChoices,
		"functions":                        (*Request).noteTool,
		"modalities":                       noteOutputMedium,
		"web_search_options":               (*Request).noteSearchOptions,

		"search_parameters": (*Request).noteSearch,                                             // xAI's
		"data_sources":      (*Request).noteUnbounded,                                          // Azure's
		"plugins.id":        (*Request).notePlugin,                                             // OpenRouter's
		"enable_thinking":   func(r *Request, v value) { r.limitOmitsThinking = v.Is("true") }, // Qwen's

		"messages.content.image_url":              mediaOf(image),
		"messages.content.image_url.url":          mediaOf(image),
		"messages.content.video_url.url":          mediaOf(video),
		"messages.content.audio_url.url":          mediaOf(audio),
		"messages.content.input_audio.data":       mediaOf(audio),
		"messages.audio.id":                       mediaOf(audio),
		"messages.content.file.file_data|file_id": mediaOf(document),
		"messages.content.document_url":           mediaOf(document), // Mistral's
	}),
}

// The older completions API answers as chat does. It can take several prompts, and
// bills best_of answers to each (openai-go, CompletionNewParams).
var openAICompletions = &api{
	name:           "openai.completions",
	usageComesLast: true,
	usage:          openAIUsage,
	quota:          openAIQuota,
	reply:          chatReply,
	request: scan.NewSchema(anyRequest, openAIRequest, requestPaths{
		"max_tokens": (*Request).setLimit,
		"n":          (*Request).setChoices,
		"best_of":    func(r *Request, v value) { r.bestOf, _ = parseCount(v) },
		"prompt":     (*Request).countPrompt,
	}),
}

// openAIRequest has the paths that OpenAI's APIs for text share.
var openAIRequest = requestPaths{
	"model":                    (*Request).setModel,
	"stream":                   (*Request).setStream,
	"service_tier":             (*Request).setTier,
	"models|fallbacks":         (*Request).noteFallback, // OpenRouter's and LiteLLM's
	"prompt_cache_options.ttl": feeIf(isLongCacheLife, "a cache that lives 12 hours"),
}

var chatReply = scan.NewSchema(anyReply, errorPaths,
	usagePaths("usage"), usagePaths("x_groq.usage"), choiceUsagePaths(), replyPaths{
		"model":                 (*Reply).setModel,
		"service_tier":          (*Reply).setTier,
		"choices":               (*Reply).noteChoice,
		"choices.finish_reason": (*Reply).noteStop,
		"choices.text":          (*Reply).addText,

		"choices.delta|message.content|refusal|reasoning|reasoning_content": (*Reply).addText,
		"choices.delta|message.tool_calls.function|custom.arguments|input":  (*Reply).addText,
		"choices.delta|message.function_call.arguments":                     (*Reply).addText,

		"choices.delta|message.annotations.url_citation": (*Reply).noteCitation,
	})

// choiceUsagePaths are for Moonshot, which streams the usage inside a choice. If there
// are several, it is not known whether that covers the others.
func choiceUsagePaths() replyPaths {
	paths := usagePaths("choices.usage")
	paths["choices.usage"] = func(r *Reply, v value) {
		r.endUsage(v)
		r.ofOneChoice = r.ofOneChoice || v.Kind == scan.Object && r.request.answers() > 1
	}
	return paths
}

func (r *Request) noteSearchOptions(v value) {
	r.noteSearch(v)
	// OpenAI's guide to web search: in chat, the model always searches before it answers.
	r.mustSearch = isPresent(v) && r.atVendor()
}

func (r *Request) notePlugin(v value) {
	if v.Is("web") {
		r.offerSearch(1)
	}
}

// isLongCacheLife passes over the default of 30 minutes (openai-go, ResponseNewParamsPromptCacheOptions).
func isLongCacheLife(v value) bool { return v.Is("12h") }

// countPrompt is called for each string, token and list in the prompt. A list is a
// prompt if it ends just after a token.
func (r *Request) countPrompt(v value) {
	if v.Kind == scan.String || v.Kind == scan.Array && r.afterToken {
		r.prompts++
	}
	r.afterToken = v.Kind == scan.Literal
}

func (r *Reply) noteChoice(v value) {
	if v.Kind == scan.Object {
		r.event.hasChoice = true
	}
}

// noteCitation takes the only sign of a search that a chat reply has.
func (r *Reply) noteCitation(v value) {
	if isPresent(v) {
		r.searches = 1
	}
}

// Embeddings are never streamed. Their usage comes last, after megabytes of numbers.
var openAIEmbeddings = &api{
	name:     "openai.embeddings",
	noOutput: true,
	usage:    embeddingUsage,
	quota:    usageQuota,
	request:  scan.NewSchema(anyRequest, requestPaths{"model": (*Request).setModel}),
	reply:    scan.NewSchema(anyReply, errorPaths, usagePaths("usage"), replyPaths{"model": (*Reply).setModel}),
}

// A responses stream has usage only in its last event, which repeats the whole response.
var openAIResponses = &api{
	name:  "openai.responses",
	usage: openAIUsage,
	quota: openAIQuota,
	request: scan.NewSchema(anyRequest, openAIRequest, toolPaths("tools"), toolPaths("input.tools"), requestPaths{
		"max_output_tokens": (*Request).setLimit,

		"previous_response_id|conversation": (*Request).noteStored,
		"prompt":                            both((*Request).noteStored, (*Request).noteUnbounded), // it can have tools
		"reasoning.mode":                    (*Request).setReasoningMode,
		"context_management.type":           (*Request).noteCompaction,

		"input":      (*Request).endItem,
		"input.id":   func(r *Request, v value) { r.item.hasID = isPresent(v) },
		"input.type": (*Request).setItemType,

		"input.content|output|arguments|input|encrypted_content|action|actions|operation": (*Request).noteItemContent,

		"input.content|output.image_url":          mediaOf(image),
		"input.content|output.file_data|file_url": mediaOf(document),
		"input.content.input_audio.data":          mediaOf(audio),
		"input.result":                            mediaOf(image), // one that the model made earlier
		"input.content|output.file_id":            (*Request).setPartLink,
		"input.content|output.type":               (*Request).setContentType,
	}),
	reply: scan.NewSchema(anyReply, responsePaths(), under("response", responsePaths()), outputPaths("item", (*Reply).endStreamedItem), replyPaths{
		// A stream's closing events repeat the text, so only its deltas count.
		"delta":                       (*Reply).addText,
		"output.content|summary.text": (*Reply).addText,
		"output.arguments|input":      (*Reply).addText,

		"status": (*Reply).setStatus,
		"code":   (*Reply).setErrorCode, // of an error event
	}),
}

// setReasoningMode knows that in pro mode the model is run several times. A real reply
// billed 1,549 tokens of input for a request of 218 bytes.
func (r *Request) setReasoningMode(v value) {
	r.unbounded = r.unbounded || isWord(v) && !v.Is(standard)
}

// An inputItem is the current element of a request's input. One that has an ID and no
// content stands for what the provider has stored (openai-go, ResponseInputItemItemReferenceParam).
type inputItem struct {
	hasID, hasContent bool
	// The results of a search are kept by the provider, whatever else the item has.
	isSearch bool
}

func (r *Request) setItemType(v value) {
	r.item.isSearch = v.Is("web_search_call")
	r.unbounded = r.unbounded || v.Is("compaction_trigger")
}

func (r *Request) noteItemContent(v value) {
	r.item.hasContent = r.item.hasContent || v.Kind == scan.Object || v.Kind == scan.String
	r.endPart(v)
}

// setContentType tells an image's file_id from a document's.
func (r *Request) setContentType(v value) {
	if isAny(v, "input_image", "computer_screenshot") {
		r.part.medium = image
	}
}

func (r *Request) endItem(value) {
	r.openInput = r.openInput || r.item.hasID && (!r.item.hasContent || r.item.isSearch)
	r.item = inputItem{}
}

// responsePaths are those of a response, which is the whole of a plain reply and a
// member of a stream's events.
func responsePaths() replyPaths {
	return join(usagePaths("usage"), errorPaths, outputPaths("output", (*Reply).endListedItem), replyPaths{
		"model":                              (*Reply).setModel,
		"service_tier":                       (*Reply).setTier,
		"tool_usage.web_search.num_requests": (*Reply).setBilledSearches,
	})
}

// An outputItem is the current element of a response's output.
type outputItem struct {
	isSearch bool
	isFree   bool // it opens or reads a page, which is not billed as a search
}

func outputPaths(at string, end func(*Reply, value)) replyPaths {
	return under(at, replyPaths{
		"":                 end,
		"type":             (*Reply).setOutputType,
		"action.type":      func(r *Reply, v value) { r.item.isFree = startsWithAny(v, "open_page", "find") },
		"environment.type": func(r *Reply, v value) { r.unpriced = r.unpriced || isContainer(v) },
	})
}

// setOutputType knows the tools that have a fee for each use. The others cost only their tokens.
func (r *Reply) setOutputType(v value) {
	r.item.isSearch = v.Is("web_search_call")
	r.unpriced = r.unpriced || isAny(v, "file_search_call", "code_interpreter_call", "image_generation_call")
}

// takeItem returns the number of searches that the item is billed as.
func (r *Reply) takeItem() int64 {
	item := r.item
	r.item = outputItem{}
	if item.isSearch && !item.isFree {
		return 1
	}
	return 0
}

func (r *Reply) endListedItem(value) {
	r.event.listedSearches += r.takeItem()
	r.searches = max(r.searches, r.event.listedSearches)
}

// endStreamedItem leaves the search to endEvent, since an item comes both when it is added and when it is done.
func (r *Reply) endStreamedItem(value) { r.event.itemSearches = r.takeItem() }

// setBilledSearches takes the provider's own count (openai-go, ResponseToolUsageWebSearch).
func (r *Reply) setBilledSearches(v value) {
	r.counts[searchCount] = max(r.counts[searchCount], r.count(v))
}

// setStatus notices work in the background, whose usage comes only to a later GET.
func (r *Reply) setStatus(v value) {
	if r.framing == oneObject {
		r.queued = isAny(v, "queued", "in_progress")
	}
}
