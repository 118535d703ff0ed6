package wire

import (
	"errors"
	"math"

	"github.com/flowbench/flowbench/ledger"
)

// The provider's own message is left out, since it may quote the prompt.
var errInReply = errors.New("meter: the provider reported an error in its reply")

// Bill returns what to bill for the reply as far as it has come. cut is why no more of
// it will be seen. That is the call's error unless the answer is whole.
func (r *Reply) Bill(cut error) ledger.Reply {
	bill := ledger.Reply{Model: r.model, Usage: r.usage()}
	switch {
	case r.failed:
		bill.Err = errInReply
		bill.Permanent = r.failure.permanent
		bill.Refused = r.failure.refused && !bill.Permanent
		bill.RetryAfter = r.failure.wait
	case !r.answered:
		bill.Err = cut
	}
	textBytes := r.textBytes + r.event.textBytes
	if (bill.Refused || bill.Permanent) && bill.Usage == (ledger.Usage{}) && textBytes == 0 && !r.unpriced {
		return bill // it was turned away, as by a status
	}

	bill.ServiceTier = r.service.or(r.request.service).name()
	bill.Unpriced = r.unpriced || r.request.feeIsSure
	if r.request.mustSearch {
		bill.Usage.Searches = max(bill.Usage.Searches, 1)
	}
	isFinal := r.final && !r.queued
	if cost, ok := r.charge.total(); ok && isFinal {
		bill.Stated, bill.Cost = true, cost
		return bill
	}
	hasCounts := bill.Usage.TotalTokens() > 0
	// No real call has no input, so a usage that has something else is not whole.
	lacksInput := bill.Usage.InputTokens == 0 && (hasCounts || r.doubted)
	if isFinal && !r.suspect && !lacksInput {
		bill.Unmetered = !hasCounts
		bill.Estimated = hasCounts && r.isPartial()
		bill.Doubtful = hasCounts && (r.doubted || r.counts.isAmbiguous() || r.charge.isGiven)
		bill.Stated = hasCounts && r.isFreeRefusal() // its tokens still count for a rate limit
		return bill
	}
	// A provider writes the whole of a plain reply before it sends any, so the part
	// that came says little about its length.
	unseen := r.queued || !r.Streamed() && !r.over
	bill.Usage = r.request.estimate(bill.Usage, textBytes, unseen)
	bill.Estimated = true
	return bill
}

// isPartial reports whether the final usage leaves out something that the price depends on.
func (r *Reply) isPartial() bool {
	tierUnconfirmed := r.service.or(r.request.service).name() != r.service.name()
	return r.ofOneChoice || tierUnconfirmed
}

// Unanswered returns the bill for a request that was sent and got no reply. A provider
// may well finish a plain call when its client goes, and a stream had yet to begin.
func (r *Request) Unanswered(err error) ledger.Reply { return r.guess(err, !r.stream) }

// Unreadable returns the bill for a reply whose bytes mean nothing to the meter.
func (r *Request) Unreadable(err error) ledger.Reply { return r.guess(err, true) }

func (r *Request) guess(err error, unseen bool) ledger.Reply {
	usage := r.estimate(ledger.Usage{}, 0, unseen)
	return ledger.Reply{ServiceTier: r.service.name(), Usage: usage, Estimated: true, Err: err}
}

// estimate fills out what was reported, and lowers none of it. unseen says that the
// answer may have been longer than the answerBytes that came.
func (r *Request) estimate(reported ledger.Usage, answerBytes int64, unseen bool) ledger.Usage {
	u := reported
	if u.InputTokens == 0 {
		u.InputTokens = tokensIn(r.textBytes)
	}
	output := tokensIn(answerBytes)
	if unseen {
		output = max(output, unseenOutput)
	}
	if !r.thinksApart {
		output = min(output, r.outputLimit(math.MaxInt32))
	}
	u.OutputTokens = max(u.OutputTokens, output)
	return u
}
