package wire

import (
	"net/http"
	"strings"

	"github.com/flowbench/flowbench/ledger/meter/internal/eventstream"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
	"github.com/flowbench/flowbench/ledger/meter/internal/sse"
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
	splitter sse.Splitter
	messages *eventstream.Splitter // nil unless the framing is awsEvents
	scanner  jsonscan.Scanner[Reply]

	model      string
	service    service
	counts     counts
	lastOutput int64 // in the latest row that had counts, even if it is 0
	iterations iterations
	charge     charge
	textBytes  int64 // of the answer, its reasoning and its tool arguments
	unpriced   bool
	failure    failure
	decline    decline

	// The searches that the answer shows, for want of a count in the usage.
	searches     int64
	doneSearches int64    // those of a responses stream's finished items
	queries      []uint32 // checksums of Gemini's

	// The state of the scan.
	event event
	row   row
	line  line
	item  outputItem

	doubted     bool // it had something that may change the price
	fromHeaders bool // the counts are Bedrock's, for want of any in the body
	ofOneChoice bool // the counts may be those of one answer of several

	reported bool  // a usage object has come, perhaps an empty one
	suspect  bool  // it had a figure that cannot be true
	final    bool  // the counts will not grow
	queued   bool  // the work goes on after the reply
	stopped  int64 // answers that have ended
	answered bool  // all of them have, though usage may still follow
	failed   bool  // the provider reported an error
	over     bool  // nothing that matters can follow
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
			r.messages = new(eventstream.Splitter)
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

func (r *Reply) setTier(v value) { r.service.setTier(v) }

func (r *Reply) setSpeed(v value) { r.service.setSpeed(v) }

// addText takes a piece of the answer. Only its size is kept, for an estimate.
func (r *Reply) addText(v value) {
	if v.Kind == jsonscan.String {
		r.event.textBytes += v.Size
	}
}

// addArguments takes a tool's arguments that are given as an object, not as a string.
func (r *Reply) addArguments(v value) {
	if v.Kind == jsonscan.Object {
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
