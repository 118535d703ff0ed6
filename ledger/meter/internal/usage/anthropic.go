package usage

import (
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// A messages stream gives its input in message_start, and cumulative counts in
// message_delta. Those can raise the input too, when the server has run tools.
var anthropic = &api{
	name:    "anthropic.messages",
	usage:   anthropicUsage,
	quota:   anthropicQuota,
	request: scan.NewSchema(anyRequest, messagesRequest),
	reply:   scan.NewSchema(anyReply, messagesReply()),
}

// messagesRequest follows anthropic-sdk-go's BetaMessageNewParams.
var messagesRequest = join(
	toolPaths("tools"),
	toolPaths("messages.content.tool.definition"), // added in the course of a conversation
	blockPaths("messages.content"),
	blockPaths("messages.content.content"),         // in a tool's result
	blockPaths("messages.content.content.content"), // in a fetched page
	blockPaths("messages.content.source.content"),  // in a document made of blocks
	requestPaths{
		"model":         (*Request).setModel,
		"stream":        (*Request).setStream,
		"max_tokens":    (*Request).setLimit,
		"service_tier":  (*Request).setTier,
		"speed":         (*Request).setSpeed,
		"inference_geo": feeIf(isRegional, "inference in one region"),

		// Each attempt with a fallback model can be billed, and has a limit of its own.
		"fallbacks": both((*Request).noteFallback, (*Request).noteUnbounded),

		"thread.previous_message_id":    (*Request).noteStored,
		"mcp_servers|compaction":        (*Request).noteUnbounded,
		"context_management.edits.type": (*Request).noteCompaction,
	})

// blockPaths are those of a block of content, which has a source if it is an image or a document.
func blockPaths(at string) requestPaths {
	return partPaths(at, []string{"type", "source.type|media_type"}, "source.data", "source.url|file_id")
}

// isRegional reports whether inference is kept to one region, which costs more.
func isRegional(v value) bool { return isWord(v) && !isAny(v, "global", "not_available") }

func (r *Reply) setRegion(v value) { r.unpriced = r.unpriced || isRegional(v) }

// messagesReply has a message's paths at the top, for a plain reply, and under a stream's
// first event. Later events have their usage where a plain reply does.
func messagesReply() replyPaths {
	paths := join(errorPaths, usagePaths("usage"), usagePaths("message.usage"), stopPaths, under("delta", stopPaths), replyPaths{
		"model":                            (*Reply).setModel,
		"message.model":                    (*Reply).setModel,
		"message.container.id":             (*Reply).noteContainer,
		"delta.text|thinking|partial_json": (*Reply).addText,
		"content.text|thinking":            (*Reply).addText,
		"content.input":                    (*Reply).addArguments,
	})
	// The usage in a stream's first event is not final: its output has yet to come.
	paths["message.usage"] = func(r *Reply, _ value) { r.takeReport() }
	return paths
}

var stopPaths = replyPaths{
	"stop_reason":           (*Reply).setStopReason,
	"stop_details.category": (*Reply).setRefusalCategory,
	"container.id":          (*Reply).noteContainer,
}

// noteContainer takes the sign that code was run, which is free beside a web search or fetch.
func (r *Reply) noteContainer(v value) {
	if !r.request.usesWeb {
		r.unpricedIfPresent(v)
	}
}

// A refusal is a model's refusal to answer, which is a successful reply.
type refusal struct{ happened, isFree bool }

func (r *Reply) setStopReason(v value) {
	r.noteStop(v)
	r.refusal.happened = r.refusal.happened || v.Is("refusal")
}

// setRefusalCategory follows Anthropic's "Refusals and fallback pricing". A category that
// it does not list is taken to be billed.
func (r *Reply) setRefusalCategory(v value) {
	r.refusal.isFree = v.Kind == scan.Null || isAny(v, "cyber", "cryptanalysis", "general_harms")
}

// isFreeRefusal reports whether the model declined before any output, in a category that is not billed.
func (r *Reply) isFreeRefusal() bool {
	return r.refusal.happened && r.refusal.isFree && r.lastOutput == 0 && r.textBytes == 0 &&
		r.iterations.extra == ledger.Usage{} && !r.unpriced && !r.hasUnknown
}

// iterations follows the list of a call's passes through a model. Those that compact
// the context or ask an advisor are billed, and are in none of the other figures
// (anthropic-sdk-go, BetaUsage.Iterations).
type iterations struct {
	current counts
	isExtra bool         // of the current one
	listed  ledger.Usage // the extra ones so far in this list
	written int64        // the output of all so far in this list
	extra   ledger.Usage // the most in any list, since a stream may repeat it

	isFallback bool // of the current one
}

var iterationPaths = under("iterations", replyPaths{
	"":     (*Reply).endIteration,
	"type": (*Reply).setIterationType,

	"input_tokens":                             setsInIteration(inputCount),
	"output_tokens":                            setsInIteration(outputCount),
	"cache_read_input_tokens":                  setsInIteration(cacheReadCount),
	"cache_creation_input_tokens":              setsInIteration(cacheWriteCount),
	"cache_creation.ephemeral_5m_input_tokens": setsInIteration(shortWriteCount),
	"cache_creation.ephemeral_1h_input_tokens": setsInIteration(hourWriteCount),
	"output_tokens_details":                    ignore,
})

func setsInIteration(c counter) func(*Reply, value) {
	return func(r *Reply, v value) { r.iterations.current[c] = r.count(v) }
}

func (r *Reply) setIterationType(v value) {
	r.iterations.isExtra = isAny(v, "compaction", "advisor_message")
	r.iterations.isFallback = v.Is("fallback_message")
	r.unpriced = r.unpriced || v.Is("advisor_message") // another model, at its own price
	r.hasUnknown = r.hasUnknown || !isAny(v, "message", "compaction", "advisor_message")
}

// endIteration is called for each pass, and then for the list.
func (r *Reply) endIteration(v value) {
	it := &r.iterations
	switch {
	case v.Kind == scan.Array:
		it.listed, it.written = ledger.Usage{}, 0
	case it.isExtra:
		it.listed = it.listed.Add(anthropicUsage(&it.current))
		it.extra = it.extra.Max(it.listed)
	case it.isFallback && it.written > 0:
		r.unpriced = true // another model had begun to answer, and that is billed at its price
	}
	it.written += it.current[outputCount]
	it.current, it.isExtra, it.isFallback = counts{}, false, false
}
