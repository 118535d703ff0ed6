package wire

import (
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// A messages stream gives its input in message_start, and cumulative counts in
// message_delta. Those can raise the input too, when the server has run tools.
var anthropic = &api{
	name:  "anthropic.messages",
	usage: anthropicUsage,
	request: jsonscan.NewSchema(
		requestPaths{
			"model":      (*Request).setModel,
			"stream":     (*Request).setStream,
			"max_tokens": (*Request).setLimit,
			"tools":      (*Request).noteTool,
		},
		sourcePaths("messages.content.source"),
		sourcePaths("messages.content.content.source"),         // in a tool's result
		sourcePaths("messages.content.content.content.source"), // in a fetched page
		sourcePaths("messages.content.source.content.source"),  // in a document made of blocks
	),
	reply: jsonscan.NewSchema(anyReply, messagePaths(""), messagePaths("message."), iterationPaths, replyPaths{
		"delta.stop_reason":                (*Reply).noteStop,
		"delta.text|thinking|partial_json": (*Reply).addText,
		"content.text|thinking":            (*Reply).addText,
		"content.input":                    (*Reply).addArguments,
		"delta.container.id":               (*Reply).unpricedIfPresent,

		// The usage in a stream's first event is no report: its output has yet to come.
		"usage": (*Reply).endUsage,
	}),
}

// messagePaths are those of a message, which is the whole of a plain reply and a member
// of a stream's first event. Later events have their usage where a plain reply does.
func messagePaths(at string) replyPaths {
	usage := at + "usage."
	return replyPaths{
		at + "model":                          (*Reply).setModel,
		usage + "input_tokens":                (*Reply).setInput,
		usage + "output_tokens":               (*Reply).setOutput,
		usage + "cache_read_input_tokens":     (*Reply).setCacheRead,
		usage + "cache_creation_input_tokens": (*Reply).setCacheWrite,
		usage + "service_tier|speed":          unpricedUnless("standard"),
		usage + "inference_geo":               unpricedUnless("global", "not_available"),

		usage + "cache_creation.ephemeral_1h_input_tokens":               (*Reply).unpricedIfPositive,
		usage + "server_tool_use.web_search_requests|web_fetch_requests": (*Reply).unpricedIfPositive,

		at + "container.id": (*Reply).unpricedIfPresent, // code was run
	}
}

// anthropicUsage adds the cached tokens, which Anthropic leaves out of the input.
func anthropicUsage(c *counts) ledger.Usage {
	u := c.iterations.extra.Add(ledger.Usage{
		InputTokens:      c.input,
		OutputTokens:     c.output,
		CacheReadTokens:  c.cacheRead,
		CacheWriteTokens: c.cacheWrite,
	})
	return u.Add(ledger.Usage{InputTokens: u.CacheReadTokens + u.CacheWriteTokens})
}

// iterations follows the list of a call's passes through a model. Those that compact
// the context or ask an advisor are billed, and are in none of the other figures.
type iterations struct {
	current ledger.Usage
	isExtra bool         // of the current one
	listed  ledger.Usage // the extra ones so far in this list
	extra   ledger.Usage // the most in any list, since a stream may repeat it
}

var iterationPaths = replyPaths{
	"usage.iterations":      (*Reply).endIteration,
	"usage.iterations.type": (*Reply).setIterationType,

	"usage.iterations.input_tokens":                func(r *Reply, v value) { r.iteration().InputTokens = r.count(v) },
	"usage.iterations.output_tokens":               func(r *Reply, v value) { r.iteration().OutputTokens = r.count(v) },
	"usage.iterations.cache_read_input_tokens":     func(r *Reply, v value) { r.iteration().CacheReadTokens = r.count(v) },
	"usage.iterations.cache_creation_input_tokens": func(r *Reply, v value) { r.iteration().CacheWriteTokens = r.count(v) },

	"usage.iterations.cache_creation.ephemeral_1h_input_tokens": (*Reply).unpricedIfPositive,
}

func (r *Reply) iteration() *ledger.Usage { return &r.counts.iterations.current }

func (r *Reply) setIterationType(v value) {
	r.counts.iterations.isExtra = v.Is("compaction") || v.Is("advisor_message")
	if !v.Is("message") && !v.Is("compaction") {
		r.unpriced = true // another model took part, at its own price
	}
}

// endIteration is called for each pass, and then for the list.
func (r *Reply) endIteration(v value) {
	it := &r.counts.iterations
	switch {
	case v.Kind == jsonscan.Array:
		it.listed = ledger.Usage{}
	case it.isExtra:
		it.listed = it.listed.Add(it.current)
		it.extra = it.extra.Max(it.listed)
	}
	it.current = ledger.Usage{}
	it.isExtra = false
}

// A source is the content of an image or a document. Its data is text or base64 as its
// type says, and the type may come last.
type source struct {
	data   value // without its text
	isText bool
}

func sourcePaths(at string) requestPaths {
	return requestPaths{
		at:                  (*Request).endSource,
		at + ".type":        func(r *Request, v value) { r.source.isText = v.Is("text") },
		at + ".data":        func(r *Request, v value) { r.source.data = value{Kind: v.Kind, Span: v.Span} },
		at + ".url|file_id": (*Request).addMedia,
	}
}

func (r *Request) endSource(value) {
	if r.source.data.Span > 0 && !r.source.isText {
		r.addMedia(r.source.data)
	}
	r.source = source{}
}
