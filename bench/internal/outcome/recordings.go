package outcome

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// How well a scenario's recordings fitted a run. None of this holds the text of a prompt, since it ends up in snapshots and in CI's logs.

const recordAgain = "it is time to record again"

func marked(calls []provider.Call, mark provider.Marks) []provider.Call {
	return stats.Filter(calls, func(c provider.Call) bool { return isAnswered(c) && c.Marks&mark != 0 })
}

// recordingGaps count the calls whose replies a real model may not have given.
func (r *Record) recordingGaps() []samples.Gap {
	var gaps []samples.Gap
	unmatched := marked(r.Calls, provider.Unmatched)
	for _, calls := range stats.Gather(unmatched, func(c provider.Call) string { return c.Model }) {
		gap := samples.Gap{
			Kind: samples.Unmatched, Name: calls[0].Model,
			What: doc.Count(len(calls), "call") + " fitted no recording, and got a made-up answer",
			Fix:  recordAgain + ", or to add a rule under replies; " + describeMisfit(calls[0]),
		}
		gaps = append(gaps, withAmount(gap, len(calls), "calls"), withAmount(gap, sumByModel(calls)[0].InputTokens, "input tokens"))
	}
	if 2*len(unmatched) > len(stats.Filter(r.Calls, isAnswered)) {
		gaps = append(gaps, samples.Gap{Kind: samples.Unmatched, Always: true, What: "most calls fit no recording, so the run is not the program's own", Fix: recordAgain})
	}
	if calls := marked(r.Calls, provider.Loose); len(calls) > 0 {
		gaps = append(gaps, withAmount(samples.Gap{
			Kind: samples.Loose, OneWay: true,
			What: doc.Count(len(calls), "call") + " got a recorded reply that fits only loosely",
			Fix:  "record more of the program's traffic; " + describeMisfit(calls[0]),
		}, len(calls), "calls"))
	}
	return append(gaps, r.sharingGaps()...)
}

// sharingGaps are for agents that the program tells apart by their labels, and the recordings do not.
func (r *Record) sharingGaps() []samples.Gap {
	var sharing int
	var example []string
	replayed := stats.Filter(r.Calls, func(c provider.Call) bool { return isAnswered(c) && c.IsReplayed() })
	for _, calls := range stats.Gather(replayed, func(c provider.Call) string { return c.RecordedAgent }) {
		agents := stats.Gather(calls, func(c provider.Call) string { return c.Agent })
		// Agents with the very same instructions, such as one for each tenant, are one agent.
		if len(agents) > 1 && slices.ContainsFunc(calls, func(c provider.Call) bool { return c.Reworded }) {
			sharing += len(agents) - 1
			example = []string{agents[0][0].Agent, agents[1][0].Agent}
		}
	}
	if sharing == 0 {
		return nil
	}
	return []samples.Gap{withAmount(samples.Gap{
		Kind: samples.Loose, Name: "agents", OneWay: true,
		What: fmt.Sprintf("the agents %q and %q get the replies of one recorded agent", example[0], example[1]), Fix: "if one of them is new, " + recordAgain,
	}, sharing, "agents")}
}

func describeMisfit(c provider.Call) string {
	text := "the first is " + describeCall(c)
	if c.Recording != "" {
		text += ", and is nearest to " + c.Recording
	}
	return text + ": " + c.Why
}

func (r *Record) recordingWarnings() []string {
	var warnings []string
	if stale := stats.Filter(r.Calls, func(c provider.Call) bool { return isAnswered(c) && c.IsReplayed() && c.Stale }); len(stale) > 0 {
		warnings = append(warnings, fmt.Sprintf("the instructions of %s have changed much since they were recorded, first of one %s (%s); %s",
			doc.Count(len(stale), "call"), describeCall(stale[0]), stale[0].Recording, recordAgain))
	}
	if set := r.Recordings; set != nil && set.Skipped.Unfinished+set.Skipped.Unreadable > 0 {
		warnings = append(warnings, DescribeRecordings(set)+"; if those were the program's calls, "+recordAgain)
	}
	return warnings
}

// DescribeRecordings says what was read, and what was skipped.
func DescribeRecordings(set *recording.Set) string {
	text := "the recordings have " + doc.Count(len(set.Calls), "call") + " in " + doc.Count(len(set.Files), "file")
	if skipped := set.Skipped.String(); skipped != "" {
		text += ", and these requests are skipped: " + skipped
	}
	return text
}
