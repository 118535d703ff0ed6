package usage

import (
	"net/http"
	"strings"
	"time"

	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// A framing is how a reply's JSON objects are laid out. The first byte tells it, which
// is surer than the request or a Content-Type.
type framing uint8

const (
	unknownFraming framing = iota
	oneObject
	arrayOfEvents // Gemini's stream without alt=sse
	serverSentEvents
	awsEvents // Bedrock's stream
)

// A Reply follows the body of a successful reply. It is not safe for concurrent use.
type Reply struct {
	request  *Request
	framing  framing
	splitter scan.SSE
	messages *scan.AWSEvents // nil unless the framing is awsEvents
	scanner  scan.JSON[Reply]

	model string
	service
	counts     counts
	lastOutput int64 // in the latest report that had counts, even if it is 0
	iterations iterations
	charge     charge
	textBytes  int64 // of the answer, its reasoning and its tool arguments
	unpriced   bool
	failure    failure
	refusal    refusal

	// The searches that the answer shows, for want of a count in the usage.
	searches     int64
	doneSearches int64    // those of a responses stream's finished items
	queries      []uint32 // checksums of Gemini's

	// The state of the scan.
	event  event
	report report
	share  share
	item   outputItem

	hasUnknown  bool // it had something unknown that may change the price
	fromHeaders bool // the counts are Bedrock's, for want of any in the body
	ofOneChoice bool // the counts may be those of one answer of several

	reported    bool  // a usage object has come, perhaps an empty one
	hasBadCount bool  // a count was negative, huge or not a number
	final       bool  // the counts will not grow
	queued      bool  // the work goes on after the reply
	stopped     int64 // answers that have ended
	answered    bool  // all of them have, though usage may still follow
	failed      bool  // the provider reported an error
	over        bool  // nothing that matters can follow
}

// NewReply returns a Reply for r that has those headers.
func (r *Request) NewReply(header http.Header) *Reply {
	r.stream = r.stream || strings.HasPrefix(header.Get("Content-Type"), "text/event-stream")
	reply := &Reply{request: r}
	if strings.HasPrefix(r.api.name, "bedrock.") {
		reply.readBedrockHeaders(header)
	}
	reply.scanner.Reset(r.api.reply, reply)
	return reply
}

// Over reports whether the rest of the body can be ignored.
func (r *Reply) Over() bool { return r.over }

// Streamed reports whether the reply is a stream or, before its first byte, should be one.
func (r *Reply) Streamed() bool {
	if r.framing == unknownFraming {
		return r.request.stream
	}
	return r.framing != oneObject
}

// Feed takes the next bytes of the body.
func (r *Reply) Feed(chunk []byte) {
	for r.framing == unknownFraming && len(chunk) > 0 {
		r.framing = framingOf(chunk[0])
		if r.framing == unknownFraming {
			chunk = chunk[1:]
		}
	}
	switch r.framing {
	case serverSentEvents:
		r.splitter.Feed(chunk, r)
	case awsEvents:
		if r.messages == nil {
			r.messages = new(scan.AWSEvents)
		}
		r.messages.Feed(chunk, r)
	default:
		r.scanner.Feed(chunk)
	}
}

func framingOf(first byte) framing {
	switch first {
	case ' ', '\t', '\r', '\n', 0xEF, 0xBB, 0xBF: // the last three are a byte order mark
		return unknownFraming
	case '{':
		return oneObject
	case '[':
		return arrayOfEvents
	case 0, 1: // the top byte of a message's length, which is under 32 MB
		return awsEvents
	}
	return serverSentEvents
}

func (r *Reply) setModel(v value) {
	if !r.request.modelIsFixed {
		setName(&r.model, v)
	}
}

// addText takes a piece of the answer. Only its size is kept, for an estimate.
func (r *Reply) addText(v value) {
	if v.Kind == scan.String {
		r.event.textBytes += v.Size
	}
}

// addArguments takes a tool's arguments that are given as an object, not as a string.
func (r *Reply) addArguments(v value) {
	if v.Kind == scan.Object {
		r.event.textBytes += v.Span
	}
}

// noteStop takes the reason why one answer has ended.
func (r *Reply) noteStop(v value) {
	if !isWord(v) {
		return
	}
	r.stopped++
	if r.stopped >= r.request.answers() && r.framing != oneObject {
		r.answered = true
	}
}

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

// EventName implements [scan.Sink].
func (r *Reply) EventName(name []byte) {
	if r.event.isError {
		r.setErrorCode(value{Text: name}) // Bedrock's second name for an error
	}
	r.setEventType(value{Text: name})
	r.event.isLast = r.event.isLast || len(name) > 0 && string(name) == r.request.api.lastEvent
}

// EventData implements [scan.Sink].
func (r *Reply) EventData(data []byte) {
	if !r.over {
		r.scanner.Feed(data)
	}
}

// EventEnd implements [scan.Sink]. An event that is not JSON does not spoil the next.
func (r *Reply) EventEnd() {
	r.endEvent()
	r.report = report{}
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
	case v.Kind == scan.Object:
		r.event.isLast = r.event.isLast || r.framing == oneObject
	case v.Kind == scan.Array && r.framing == arrayOfEvents:
		r.event.isLast = true
	case v.Kind == scan.Literal && v.Is("DONE"): // [DONE] scans as an array of one word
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
	// Some servers put a running count in every event, and some only zeros.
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

// A failure is what a reply says of its error.
type failure struct {
	refused   bool
	permanent bool
	wait      time.Duration
}

// errorPaths are those of an error in any API.
var errorPaths = under("error", replyPaths{
	"":                   (*Reply).noteError,
	"type|code|status":   (*Reply).setErrorCode,
	"details.retryDelay": (*Reply).setRetryDelay,
})

var errorBody = &api{usage: openAIUsage, reply: scan.NewSchema(anyReply, errorPaths)}

// NewErrorReply returns a Reply that reads the body of any API's error, whose status has
// already said that the call failed. Of its bill, only RetryAfter and Permanent have a meaning.
func NewErrorReply(header http.Header) *Reply { return (&Request{api: errorBody}).NewReply(header) }

// noteError passes over the "error": null that a successful response has.
func (r *Reply) noteError(v value) { r.event.isError = r.event.isError || isPresent(v) }

// setErrorCode knows the codes that stand for a status of 429, 503 or 529. A provider
// that has begun a stream has sent 200 already, and can refuse only in this way.
func (r *Reply) setErrorCode(v value) {
	switch string(v.Text) {
	case "rate_limit_exceeded", "too_many_requests", "server_is_overloaded", "slow_down", // OpenAI's and Azure's
		"rate_limit_error", "overloaded_error", // Anthropic's
		"RESOURCE_EXHAUSTED", "UNAVAILABLE", "resource_exhausted", "unavailable", // Google's
		"throttlingException", "serviceUnavailableException", // Bedrock's
		"429", "503", "529":
		r.failure.refused = true
	case "insufficient_quota", "billing_error": // OpenAI's and Anthropic's: the account has no credit
		r.failure.permanent = true
	}
}

// setRetryDelay takes the wait of a google.rpc.RetryInfo, such as "45s" or "0.5s".
func (r *Reply) setRetryDelay(v value) {
	if wait, err := time.ParseDuration(string(v.Text)); err == nil {
		r.failure.wait = min(max(wait, 0), MaxWait)
	}
}

// MaxWait is the longest period that providers set a quota for.
const MaxWait = 24 * time.Hour
