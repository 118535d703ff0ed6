package wire

import (
	"slices"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// counts are a provider's figures, as it gave them. Each API sets only some.
type counts struct {
	input, output         int64
	cacheRead, cacheWrite int64
	total                 int64      // OpenAI's
	toolPrompt, thoughts  int64      // Gemini's
	modality              modality   // Gemini's
	iterations            iterations // Anthropic's
}

// count returns v as a count, and notes if it cannot be one.
func (r *Reply) count(v value) int64 {
	count, ok := parseCount(v)
	if !ok {
		r.suspect = true
	}
	return count
}

// raise takes a reading of a cumulative counter. A later zero does not undo it.
func (r *Reply) raise(counter *int64, v value) { *counter = max(*counter, r.count(v)) }

func (r *Reply) setInput(v value)      { r.raise(&r.counts.input, v) }
func (r *Reply) setOutput(v value)     { r.raise(&r.counts.output, v) }
func (r *Reply) setCacheRead(v value)  { r.raise(&r.counts.cacheRead, v) }
func (r *Reply) setCacheWrite(v value) { r.raise(&r.counts.cacheWrite, v) }

func (r *Reply) setModel(v value) { setName(&r.model, v) }

// usage returns the counts in the ledger's terms.
func (r *Reply) usage() ledger.Usage { return r.request.api.usage(&r.counts) }

func (r *Reply) hasCounts() bool { return r.usage().TotalTokens() > 0 }

// endUsage passes over "usage": null, which a stream sends until it has figures. A plain
// reply has only one usage, so a cut after it loses nothing.
func (r *Reply) endUsage(v value) {
	if v.Kind != jsonscan.Object {
		return
	}
	r.reported = true
	r.event.hasUsage = true
	if r.framing == oneObject && r.hasCounts() {
		r.final = true
	}
}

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
	if r.stopped >= r.request.answers && r.framing != oneObject {
		r.answered = true
	}
}

// These mark a call that used something with a price of its own. Providers also send
// such members as null, empty or 0, which means that it was not used.

func (r *Reply) unpricedIfPresent(v value) {
	if v.Kind == jsonscan.Object || isWord(v) {
		r.unpriced = true
	}
}

func (r *Reply) unpricedIfPositive(v value) {
	if count, _ := parseCount(v); count > 0 {
		r.unpriced = true
	}
}

func unpricedIf(words ...string) func(*Reply, value) {
	return func(r *Reply, v value) {
		if slices.ContainsFunc(words, v.Is) {
			r.unpriced = true
		}
	}
}

// unpricedUnless is for tiers of service, where one that is new is likely to have a new price.
func unpricedUnless(words ...string) func(*Reply, value) {
	return func(r *Reply, v value) {
		if isWord(v) && !slices.ContainsFunc(words, v.Is) {
			r.unpriced = true
		}
	}
}
