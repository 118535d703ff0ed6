package wire

import "github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"

// An event is what is known of the current top-level object, whose members come in
// any order. A plain reply is one event.
type event struct {
	textBytes int64
	hasUsage  bool
	hasChoice bool
	isAudio   bool
	isLast    bool
	isError   bool

	// In a responses stream: the searches in the event's list of output, and in its one item.
	listedSearches, itemSearches int64
	isItemDone                   bool
}

// EventName implements [sse.Sink].
func (r *Reply) EventName(name []byte) {
	if r.event.isError {
		r.setErrorCode(value{Text: name}) // Bedrock's second name for an error
	}
	r.setEventType(value{Text: name})
	r.event.isLast = r.event.isLast || len(name) > 0 && string(name) == r.request.api.lastEvent
}

// EventData implements [sse.Sink].
func (r *Reply) EventData(data []byte) {
	if !r.over {
		r.scanner.Feed(data)
	}
}

// EventEnd implements [sse.Sink]. An event that is not JSON does not spoil the next.
func (r *Reply) EventEnd() {
	r.endEvent()
	r.row = row{}
	r.scanner.Reset(r.request.api.reply, r)
}

// anyReply has the paths that all APIs share.
var anyReply = replyPaths{
	"":     (*Reply).endDocument,
	"type": (*Reply).setEventType,
}

// endDocument does not wait for an event's blank line, which may never come.
func (r *Reply) endDocument(v value) {
	switch {
	case v.Kind == jsonscan.Object:
		r.event.isLast = r.event.isLast || r.framing == oneObject
	case v.Kind == jsonscan.Array && r.framing == arrayOfEvents:
		r.event.isLast = true
	case v.Kind == jsonscan.Literal && v.Is("DONE"): // [DONE] scans as an array of one word
		r.event.isLast = true
	default:
		return
	}
	r.endEvent()
}

// setEventType takes an SSE event's name or its data's type, since a server may give
// either. Chat and Gemini have neither, and no name means different things in two APIs.
func (r *Reply) setEventType(v value) {
	switch string(v.Text) {
	case "message_stop", "response.completed", "response.incomplete", "interaction.completed", "interaction.complete":
		r.event.isLast = true
	case "response.failed":
		r.event.isLast = true
		r.event.isError = true
	case "error":
		r.event.isError = true
	case "response.output_item.done":
		r.event.isItemDone = true
	case "response.audio.delta":
		r.event.isAudio = true
	}
}

// endEvent draws the conclusions that need a whole event. It runs at the event's closing
// brace and again at its blank line, when there is usually nothing left to do.
func (r *Reply) endEvent() {
	e := r.event
	r.event = event{}
	if r.over {
		return
	}
	if e.isAudio {
		r.unpriced = true
	} else {
		r.textBytes += e.textBytes
	}
	if e.isItemDone {
		r.doneSearches += e.itemSearches
		r.searches = max(r.searches, r.doneSearches)
	}
	// Some servers put a running count in every event, and some a row of zeros.
	hasCounts := e.hasUsage && r.hasCounts()
	if e.isLast || hasCounts && !e.hasChoice && r.request.api.usageComesLast {
		r.answered = true
	}
	// Counts are final if they come with or after the end of the answers, or if the
	// reply ends properly and leaves them as its last word.
	if r.answered && hasCounts || e.isLast && r.reported {
		r.final = true
	}
	r.failed = e.isError
	r.over = e.isLast || e.isError
}
