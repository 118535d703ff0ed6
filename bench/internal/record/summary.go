package record

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/recording"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/prices"
)

// A Result is a run's recording, and what to say of it.
type Result struct {
	// HAR is nil if no model answered a call.
	HAR []byte

	calls   []*recording.Call
	skipped recording.Skipped
	removed int // secrets
	notices
}

// Result must be called after Close. version is flowbench's own.
func (r *Recorder) Result(version string) (*Result, error) {
	result := &Result{notices: r.notices}
	var exchanges []recording.Exchange
	exchanges, result.removed = r.secrets.clean(r.exchanges)
	har, err := recording.HAR(exchanges, version)
	if err != nil {
		return nil, err
	}
	// The summary is of the file as it will be read.
	set, err := recording.Read("the recording", bytes.NewReader(har))
	if none, ok := errors.AsType[*recording.NoCallsError](err); ok {
		result.skipped = none.Skipped
		return result, nil
	}
	result.HAR = har
	if err == nil {
		result.calls, result.skipped = set.Calls, set.Skipped
	}
	return result, err
}

// Cost says what the calls cost at the vendors' list prices.
func (r *Result) Cost() string {
	var total ledger.Money
	var usage ledger.Usage
	certainty := ledger.Certainty{Estimated: true, LowerBound: r.mayCost+r.skipped.Unfinished+r.skipped.Unreadable > 0}
	unpriced := map[string]bool{}
	for _, call := range r.calls {
		model := call.Request.Model
		known, isKnown := prices.FindKnown(model)
		rates := ledger.Rates{}
		if isKnown {
			rates = ledger.Rates{Models: map[string]ledger.ModelRates{model: known.Rates}, Tiers: map[string][]ledger.Tier{model: known.Tiers}}
		} else {
			unpriced[model] = true
		}
		cost, own := rates.Quote(model, call.Request.Service, call.Reply.Usage)
		total += cost
		usage = usage.Add(call.Reply.Usage)
		certainty = certainty.And(own).And(ledger.Certainty{LowerBound: call.HasFees()})
	}
	text := fmt.Sprintf("The run made %s, with %d tokens in and %d out. Its cost is %s, at the list prices of %s.",
		doc.Count(len(r.calls), "call"), usage.InputTokens, usage.OutputTokens, outcome.FormatCost(total, certainty), prices.KnownDate)
	if len(unpriced) > 0 {
		text += " The list has no price for " + listed(unpriced) + "."
	}
	return text
}

// Remarks are sentences about what the recording lacks.
func (r *Result) Remarks() (remarks []string) {
	remark := func(applies bool, text string) {
		if applies {
			remarks = append(remarks, text)
		}
	}
	if r.unreachable != nil {
		remarks = append(remarks, "A provider could not be reached: "+r.unreachable.Error()+".")
	}
	remark(r.skipped != recording.Skipped{}, "These calls will not be replayed: "+r.skipped.String()+".")
	unmetered := len(stats.Filter(r.calls, func(c *recording.Call) bool { return !c.Reply.HasUsage }))
	remark(unmetered > 0, "The tokens of "+doc.Count(unmetered, "call")+" are estimated, as the reply did not give them; a chat stream needs stream_options.include_usage.")
	remark(r.other > 0, fmt.Sprintf("Passed on and not stored: %s to a provider for something else than a reply or an embedding, of which %d may be billed.",
		doc.Count(r.other, "request"), r.mayCost))
	remark(len(r.unread) > 0, "Passed on unread: all traffic to "+listed(r.unread)+". If a model is there, name its host with --host.")
	remark(len(r.distrusted) > 0, "The command broke off the TLS handshake for "+listed(r.distrusted)+
		". Have it trust the file that SSL_CERT_FILE names, or take its address from a variable such as OPENAI_BASE_URL.")
	remark(r.removed > 0, "A key was replaced with stars in "+doc.Count(r.removed, "place")+".")
	return remarks
}

func listed(names map[string]bool) string { return doc.List(slices.Sorted(maps.Keys(names)), ", ") }
