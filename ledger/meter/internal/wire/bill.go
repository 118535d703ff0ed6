package wire

import (
	"cmp"
	"errors"
	"math"

	"github.com/flowbench/flowbench/ledger"
)

// The provider's own message is left out, since it may quote the prompt.
var errInReply = errors.New("meter: the provider reported an error in its reply")

// Bill returns what to bill for the reply as far as it has come. cut is why no more of
// it will be seen. That is the call's error unless the answer is whole.
func (r *Reply) Bill(cut error) ledger.Reply {
	bill := ledger.Reply{
		Model:    cmp.Or(r.model, r.request.model),
		Usage:    r.usage(),
		Unpriced: r.unpriced,
	}
	switch {
	case r.failed:
		bill.Err = errInReply
	case !r.answered:
		bill.Err = cut
	}
	if r.final && !r.suspect && !r.queued {
		bill.Unmetered = !r.hasCounts() // no real call uses nothing
		return bill
	}
	// A provider writes the whole of a plain reply before it sends any, so the part
	// that came says little about its length.
	unseen := r.queued || !r.Streamed() && !r.over
	bill.Usage = r.request.estimate(bill.Usage, r.textBytes+r.event.textBytes, unseen)
	bill.Estimated = true
	return bill
}

// Unanswered returns the bill for a request that was sent and got no reply. A provider
// stops a stream when its client goes, but may well finish a plain call.
func (r *Request) Unanswered(err error) ledger.Reply { return r.guess(err, !r.stream) }

// Unreadable returns the bill for a reply whose bytes mean nothing to the meter.
func (r *Request) Unreadable(err error) ledger.Reply { return r.guess(err, true) }

func (r *Request) guess(err error, unseen bool) ledger.Reply {
	return ledger.Reply{Model: r.model, Usage: r.estimate(ledger.Usage{}, 0, unseen), Estimated: true, Err: err}
}

// estimate fills out what was reported, and lowers none of it. unseen says that the
// answer may have been longer than the answerBytes that came.
func (r *Request) estimate(reported ledger.Usage, answerBytes int64, unseen bool) ledger.Usage {
	u := reported
	if u.InputTokens == 0 {
		u.InputTokens = tokensIn(r.textBytes)
	}
	output := tokensIn(answerBytes)
	switch {
	case unseen && r.Capped:
		output = max(output, r.outputLimit(mostOutput))
	case unseen:
		output = max(output, unseenOutput)
	}
	u.OutputTokens = max(u.OutputTokens, min(output, r.outputLimit(math.MaxInt32)))
	return u
}
