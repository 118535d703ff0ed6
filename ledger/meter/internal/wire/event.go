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
}

// EventName implements [sse.Sink].
func (r *Reply) EventName(name []byte) { r.setEventType(value{Text: name}) }

// EventData implements [sse.Sink].
func (r *Reply) EventData(data []byte) {
	if !r.over {
		r.scanner.Feed(data)
	}
}

// EventEnd implements [sse.Sink]. An event that is not JSON does not spoil the next.
func (r *Reply) EventEnd() {
	r.endEvent()
	r.scanner.Reset(r.request.api.reply, r)
}

// anyReply has the paths that all APIs share.
var anyReply = replyPaths{
	"":      (*Reply).endDocument,
	"type":  (*Reply).setEventType,
	"error": (*Reply).noteError,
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
	case "message_stop", "response.completed", "response.incomplete":
		r.event.isLast = true
	case "response.failed":
		r.event.isLast = true
		r.event.isError = true
	case "error":
		r.event.isError = true
	case "response.audio.delta":
		r.event.isAudio = true
	}
}

// noteError passes over the "error": null that a successful response has.
func (r *Reply) noteError(v value) {
	if v.Kind == jsonscan.Object || v.Kind == jsonscan.String && v.Size > 0 {
		r.event.isError = true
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
