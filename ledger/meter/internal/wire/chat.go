package wire

import "github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"

// A chat stream has usage only if the request asked for it. It then comes in an event
// of its own, after the last finish_reason and before [DONE].
var openAIChat = &api{
	name:           "openai.chat",
	usageComesLast: true,
	usage:          openAIUsage,
	quota:          openAIQuota,
	reply:          chatReply,
	request: jsonscan.NewSchema(anyRequest, openAIRequest, toolPaths("tools"), requestPaths{
		"max_tokens|max_completion_tokens": (*Request).setLimit,
		"n":                                (*Request).setChoices,
		"functions":                        (*Request).noteTool,
		"modalities":                       (*Request).noteOutputMedium,
		"web_search_options":               (*Request).noteSearchOptions,

		"search_parameters": (*Request).noteSearch,                                      // xAI's
		"data_sources":      (*Request).noteUnbounded,                                   // Azure's
		"plugins.id":        (*Request).notePlugin,                                      // OpenRouter's
		"enable_thinking":   func(r *Request, v value) { r.thinksApart = v.Is("true") }, // Qwen's

		"messages.content.image_url":              holds(image),
		"messages.content.image_url.url":          holds(image),
		"messages.content.video_url.url":          holds(video),
		"messages.content.audio_url.url":          holds(audio),
		"messages.content.input_audio.data":       holds(audio),
		"messages.audio.id":                       holds(audio),
		"messages.content.file.file_data|file_id": holds(document),
		"messages.content.document_url":           holds(document), // Mistral's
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
	request: jsonscan.NewSchema(anyRequest, openAIRequest, requestPaths{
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
	"prompt_cache_options.ttl": (*Request).setCacheLife,
}

var chatReply = jsonscan.NewSchema(anyReply, errorPaths,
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
		r.ofOneChoice = r.ofOneChoice || v.Kind == jsonscan.Object && r.request.answers() > 1
	}
	return paths
}

func (r *Request) noteSearchOptions(v value) {
	r.noteSearch(v)
	// OpenAI's guide to web search: in chat, the model always searches before it answers.
	r.mustSearch = isPresent(v) && r.atMaker()
}

func (r *Request) notePlugin(v value) {
	if v.Is("web") {
		r.offerSearch(1)
	}
}

// setCacheLife allows the default of 30 minutes (openai-go, ResponseNewParamsPromptCacheOptions).
func (r *Request) setCacheLife(v value) {
	if v.Is("12h") {
		r.needsFee("a cache that lives 12 hours")
	}
}

// countPrompt is called for each string, token and list in the prompt. A list is a
// prompt if it ends just after a token.
func (r *Request) countPrompt(v value) {
	if v.Kind == jsonscan.String || v.Kind == jsonscan.Array && r.afterToken {
		r.prompts++
	}
	r.afterToken = v.Kind == jsonscan.Literal
}

func (r *Reply) noteChoice(v value) {
	if v.Kind == jsonscan.Object {
		r.event.hasChoice = true
	}
}

// noteCitation takes the only sign of a search that a chat reply has.
func (r *Reply) noteCitation(v value) {
	if isPresent(v) {
		r.searches = 1
	}
}
