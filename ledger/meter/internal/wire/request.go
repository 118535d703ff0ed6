package wire

import (
	"cmp"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// docs/meter.md states these figures.
const (
	bytesPerToken = 4

	// mediaAllowance covers the dearest image, which is about 48,000 tokens on gpt-4o-mini.
	mediaAllowance = 50_000
	// toolAllowance covers the prompt that a provider adds to explain tools.
	toolAllowance = 2_048

	// The output of a request that sets no limit: for a cap, and for a rate limit.
	mostOutput   = 16_384
	likelyOutput = 1_024
	// unseenOutput is billed for an answer that was made out of the meter's sight.
	unseenOutput = 256
)

// A Request is what billing needs to know of a request. It holds none of its text.
type Request struct {
	// Capped has an answer that cannot be seen billed at the most that it can be. With a
	// likelier guess, calls that time out could spend past a cap without its knowing.
	Capped bool

	api    *api
	model  string
	stream bool

	textBytes int64 // the whole body but for media, so it covers roles and tool schemas too
	media     int64 // images and files, embedded or linked
	hasTools  bool
	limit     int64 // on the output tokens of one answer; 0 if there is none
	answers   int64 // 0 means 1

	source source // Anthropic's
}

// API returns the name of the request's API.
func (r *Request) API() string { return r.api.name }

// Scan learns what it can from the request's body, which need not be JSON.
func (r *Request) Scan(body []byte) {
	r.textBytes = int64(len(body))
	var scanner jsonscan.Scanner[Request]
	scanner.Reset(r.api.request, r)
	scanner.Feed(body)
}

// Call returns the request as a ledger needs it. A token is never less than a byte.
func (r *Request) Call() ledger.Call {
	mostInput := r.textBytes + r.media*mediaAllowance
	if r.hasTools {
		mostInput += toolAllowance
	}
	return ledger.Call{
		Model:    r.model,
		Most:     ledger.Usage{InputTokens: mostInput, OutputTokens: r.outputLimit(mostOutput)},
		Estimate: ledger.Usage{InputTokens: tokensIn(r.textBytes), OutputTokens: r.outputLimit(likelyOutput)},
	}
}

// outputLimit returns the limit on all answers together.
func (r *Request) outputLimit(ifNone int64) int64 {
	if r.api.noOutput {
		return 0
	}
	return cmp.Or(r.limit, ifNone) * max(r.answers, 1)
}

// tokensIn rounds up, so that no text is free.
func tokensIn(bytes int64) int64 { return (bytes + bytesPerToken - 1) / bytesPerToken }

func (r *Request) setModel(v value) { setName(&r.model, v) }

func (r *Request) setStream(v value) { r.stream = v.Is("true") }

// setLimit keeps the larger if a request sets two, since either may be the one obeyed.
func (r *Request) setLimit(v value) {
	limit, _ := parseCount(v)
	r.limit = max(r.limit, limit)
}

func (r *Request) setAnswers(v value) { r.answers, _ = parseCount(v) }

// noteTool looks for an element, since an empty list adds no prompt.
func (r *Request) noteTool(v value) {
	if v.Kind == jsonscan.Object {
		r.hasTools = true
	}
}

// addMedia takes a string that holds an image or a file, or says where one is.
func (r *Request) addMedia(v value) {
	if v.Kind == jsonscan.String {
		r.textBytes -= v.Span
		r.media++
	}
}
