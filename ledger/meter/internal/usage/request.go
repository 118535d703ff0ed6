package usage

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// The figures behind reservations and estimates.
const (
	bytesPerToken = 4

	// mediaAllowance covers the most expensive image, which is about 48,000 tokens on gpt-4o-mini.
	mediaAllowance = 50_000
	// toolAllowance covers the prompt that a provider adds to explain tools.
	toolAllowance = 2_048
	// builtInAllowance covers the definition of a tool that a request only names, such as a browser.
	builtInAllowance = 8_192

	// The output of a request that sets no limit: a generous guess for a cap, and a
	// likely one for a rate limit.
	mostOutput   = 16_384
	likelyOutput = 1_024
	// unseenOutput is billed for an answer that was made out of the meter's sight.
	unseenOutput = 256
)

// A Request is what billing needs to know of a request. It holds none of its text.
type Request struct {
	api   *api
	host  string
	model string
	// modelIsFixed says that the path names the model. A cloud prices it under that
	// name, and not under the vendor's, which the bodies have.
	modelIsFixed bool
	hasPublisher bool // in its path, as on Vertex
	stream       bool
	service

	textBytes int64 // the whole body but for media, so it covers roles and tool schemas too
	allowance int64 // tokens for what is not text: media and built-in tools
	hasTools  bool
	searches  int64
	hourCache bool

	limit   int64 // on the output tokens of one answer; 0 if there is none
	choices int64 // answers to each prompt; 0 means 1
	bestOf  int64 // answers that are written for each prompt, if more are than come back
	prompts int64 // 0 means 1

	openInput          bool
	limitOmitsThinking bool // the limit does not cover thinking
	unbounded          bool
	fallsBack          bool
	usesWeb            bool   // it offers a web search or fetch
	mustSearch         bool   // the provider searches once, whatever the model wants
	runsCode           bool   // it offers Anthropic's code execution
	fee                string // what it asks for that has a price of its own, if anything
	feeIsUnreported    bool   // the fee is due though the reply does not show it

	// The state of the scan.
	jsonBytes  int64 // of the top-level object, once that has ended
	part       part
	tool       tool
	item       inputItem
	afterToken bool // in a prompt that is given as tokens
}

// Scan learns what it can from the request's body, which need not be JSON.
func (r *Request) Scan(body []byte) {
	r.textBytes = int64(len(body))
	var scanner scan.JSON[Request]
	scanner.Reset(r.api.request, r)
	scanner.Feed(body)

	r.hourCache = asksForHourCache(body)
	r.readModelName()
	if r.jsonBytes == 0 || r.jsonBytes != int64(len(bytes.TrimSpace(body))) {
		r.unbounded = true // it may be compressed, and ask for anything
	}
	// Anthropic's pricing guide: code execution is free beside a web search or fetch.
	if r.runsCode && !r.usesWeb {
		r.needsFee("code execution")
	}
}

// asksForHourCache looks for a member "ttl": "1h" at any depth, since each API and
// gateway allows it in several places. In a string those quotes would be escaped.
func asksForHourCache(body []byte) bool {
	for found := true; found; {
		_, body, found = bytes.Cut(body, []byte(`ttl"`))
		if bytes.HasPrefix(bytes.TrimLeft(body, ": \t\r\n"), []byte(`"1h"`)) {
			return true
		}
	}
	return false
}

// readModelName knows the models that do more than the request asks.
func (r *Request) readModelName() {
	if r.api.noOutput {
		return
	}
	has := func(part string) bool { return strings.Contains(r.model, part) }
	// xAI's API reference and Alibaba's: the limit applies only to the visible answer.
	if has("grok") || r.hostIs("aliyuncs.com") {
		r.limitOmitsThinking = true
	}
	// OpenAI's search models, Perplexity's, and OpenRouter's suffix for a search.
	if has("-search-preview") || has("-search-api") || strings.HasPrefix(path.Base(r.model), "sonar") || has(":online") {
		r.offerSearch(1)
	}
	if has("gemini") && has("-image") {
		r.needsFee(mediaOutput)
	}
}

// Call returns the request as a ledger needs it. It reserves one token for each byte of text,
// since no token is shorter than that.
func (r *Request) Call() ledger.Call {
	call := ledger.Call{
		Model:       r.model,
		ServiceTier: r.pricedTier(),
		Most: ledger.Usage{
			InputTokens:  r.textBytes + r.allowance,
			OutputTokens: r.outputLimit(mostOutput),
			Searches:     r.searches,
		},
		OpenInput: r.openInput,
		Unbounded: r.unbounded,
		Rerouted:  r.fallsBack || !r.atVendor() && !r.modelIsFixed,
	}
	if r.hasTools {
		call.Most.InputTokens += toolAllowance
	}
	if r.hourCache {
		call.Most.CacheWriteTokens = call.Most.InputTokens
		call.Most.CacheWrite1hTokens = call.Most.InputTokens
	}
	if !r.api.noOutput && (r.limit == 0 || r.limitOmitsThinking) {
		call.OpenAnswers = r.written()
		call.Most.OutputTokens = max(call.Most.OutputTokens, mostOutput*r.written())
	}
	if r.fee != "" {
		call.Unpriced = r.fee + ", which rates cannot express; leave it out of the request"
	}
	call.Estimate, call.Counted = r.quota()(r)
	return call
}

// answers returns how many answers come back.
func (r *Request) answers() int64 { return product(r.choices, r.prompts) }

// written returns how many answers are billed.
func (r *Request) written() int64 { return product(max(r.choices, r.bestOf), r.prompts) }

// product takes 0 for 1. Its result is a count too, so it can be multiplied again.
func product(a, b int64) int64 { return min(max(a, 1)*max(b, 1), maxCount) }

// outputLimit returns the limit on all answers together.
func (r *Request) outputLimit(ifNone int64) int64 {
	if r.api.noOutput {
		return 0
	}
	return cmp.Or(r.limit, ifNone) * r.written()
}

// tokensIn rounds up, so that no text is free.
func tokensIn(bytes int64) int64 { return (bytes + bytesPerToken - 1) / bytesPerToken }

// anyRequest has the paths that all APIs share.
var anyRequest = requestPaths{"": (*Request).endDocument}

func (r *Request) endDocument(v value) {
	if v.Kind == scan.Object {
		r.jsonBytes = v.Span
	}
}

func (r *Request) setModel(v value) {
	if !r.modelIsFixed {
		setName(&r.model, v)
	}
}

func (r *Request) setStream(v value) { r.stream = r.stream || v.Is("true") }

// setLimit keeps the larger if a request sets two, since either may be the one obeyed.
func (r *Request) setLimit(v value) {
	limit, _ := parseCount(v)
	r.limit = max(r.limit, limit)
}

func (r *Request) setChoices(v value) { r.choices, _ = parseCount(v) }

// noteStored takes a member that stands for input which the provider keeps.
func (r *Request) noteStored(v value) { r.openInput = r.openInput || isPresent(v) }

// noteUnbounded takes a member that lets the provider run the model more than once.
func (r *Request) noteUnbounded(v value) { r.unbounded = r.unbounded || isPresent(v) }

// noteFallback takes a member that lets another model answer.
func (r *Request) noteFallback(v value) { r.fallsBack = r.fallsBack || isPresent(v) }

// noteCompaction takes the type of an edit or an item. A compaction is one more pass
// through the model, outside the request's limit.
func (r *Request) noteCompaction(v value) {
	r.unbounded = r.unbounded || bytes.HasPrefix(v.Text, []byte("compact"))
}

// needsFee notes something that would make the reply unpriced, and so close a cap for
// all who share it. It is better that the cap refuses this one call.
func (r *Request) needsFee(what string) { r.fee = cmp.Or(r.fee, what) }

// feeIf is for a member that asks for something with a fee if its value passes a test.
func feeIf(test func(value) bool, what string) func(*Request, value) {
	return func(r *Request, v value) {
		if test(v) {
			r.needsFee(what)
		}
	}
}
