package wire

import (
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
)

// A Reply follows the body of a successful reply. It is not safe for concurrent use.
type Reply struct {
	request  *Request
	framing  framing
	splitter sse.Splitter
	scanner  jsonscan.Scanner[Reply]

	model     string
	counts    counts
	textBytes int64 // of the answer, its reasoning and its tool arguments
	unpriced  bool
	event     event

	reported bool  // a usage object has come, perhaps an empty one
	suspect  bool  // it had a figure that cannot be true
	final    bool  // the counts will not grow
	queued   bool  // the work goes on after the reply
	stopped  int64 // answers that have ended
	answered bool  // all of them have, though usage may still follow
	failed   bool  // the provider reported an error
	over     bool  // nothing that matters can follow
}

// NewReply returns a Reply for r. announcesStream says that its headers promise a stream.
func (r *Request) NewReply(announcesStream bool) *Reply {
	r.stream = r.stream || announcesStream
	reply := &Reply{request: r}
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
	if r.framing == serverSentEvents {
		r.splitter.Feed(chunk, r)
	} else {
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
	}
	return serverSentEvents
}
