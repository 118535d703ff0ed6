package wire

import "github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"

// A responses stream has usage only in its last event, which repeats the whole response.
var openAIResponses = &api{
	name:  "openai.responses",
	usage: openAIUsage,
	quota: openAIQuota,
	request: jsonscan.NewSchema(anyRequest, openAIRequest, toolPaths("tools"), toolPaths("input.tools"), requestPaths{
		"max_output_tokens": (*Request).setLimit,

		"previous_response_id|conversation": (*Request).noteStored,
		"prompt":                            (*Request).noteStoredPrompt,
		"reasoning.mode":                    (*Request).setReasoningMode,
		"context_management.type":           (*Request).noteCompaction,

		"input":      (*Request).endItem,
		"input.id":   func(r *Request, v value) { r.item.hasID = isPresent(v) },
		"input.type": (*Request).setItemType,

		"input.content|output|arguments|input|encrypted_content|action|actions|operation": (*Request).noteItemContent,

		"input.content|output.image_url":          holds(image),
		"input.content|output.file_data|file_url": holds(document),
		"input.content.input_audio.data":          holds(audio),
		"input.result":                            holds(image), // one that the model made earlier
		"input.content|output.file_id":            (*Request).setPartLink,
		"input.content|output.type":               (*Request).setContentType,
	}),
	reply: jsonscan.NewSchema(anyReply, responsePaths(), under("response", responsePaths()), outputPaths("item", (*Reply).endStreamedItem), replyPaths{
		// A stream's closing events repeat the text, so only its deltas count.
		"delta":                       (*Reply).addText,
		"output.content|summary.text": (*Reply).addText,
		"output.arguments|input":      (*Reply).addText,

		"status": (*Reply).setStatus,
		"code":   (*Reply).setErrorCode, // of an error event
	}),
}

// noteStoredPrompt allows for the tools that a stored prompt can have.
func (r *Request) noteStoredPrompt(v value) {
	r.noteStored(v)
	r.noteUnbounded(v)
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
	r.item.hasContent = r.item.hasContent || v.Kind == jsonscan.Object || v.Kind == jsonscan.String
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
