package outcome

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// gaps lists the work that the run's figures leave out. The gate does not pass a change that makes a gap
// larger, and most are also warnings (warnings.go). To teach it of another, add that here, and add a
// way to exploit it to the disguises in cli/mutation_test.go.
//
// A setting that the simulation ignores, such as reasoning_effort, is no gap. It goes with its calls, in basis.go.
func (r *Record) gaps() []samples.Gap {
	return slices.Concat(
		r.unsupportedGaps(), r.recordingGaps(), r.markGaps(),
		r.priceGaps(), r.cacheGaps(), r.timeGaps(), r.answerGaps(), r.failureGaps(), r.backgroundGaps(), r.outsideGaps())
}

// withAmount returns the gap with one of its amounts.
func withAmount[T int | int64](gap samples.Gap, amount T, measure string) samples.Gap {
	gap.Amount = float64(amount)
	gap.Measure = measure
	return gap
}

func (r *Record) unsupportedGaps() []samples.Gap {
	calls := stats.Filter(r.Calls, isUnsupported)
	if len(calls) == 0 {
		return nil
	}
	gap := samples.Gap{
		Kind: samples.Unsupported,
		What: doc.Count(len(calls), "call") + " could not be simulated, and took no time and no money",
		Fix:  "the first got this answer: " + excerpt(calls[0].Problem),
	}
	if at := slices.IndexFunc(calls, func(c provider.Call) bool { return c.Rejected }); at >= 0 {
		gap.What = doc.Count(len(calls), "call") + " got an error, and the real API would reject at least one"
		gap.Fix = "its answer is: " + excerpt(calls[at].Problem)
	}
	bytes := 0
	for _, c := range calls {
		bytes += c.Size
	}
	return []samples.Gap{withAmount(gap, len(calls), "calls"), withAmount(gap, bytes, "bytes")}
}

// markGaps are for the calls that the provider answered without simulating all of them.
func (r *Record) markGaps() []samples.Gap {
	var all provider.Marks
	var attachments, bytes int
	counts := map[string]int{}
	for _, c := range stats.Filter(r.Calls, func(c provider.Call) bool { return c.Status == http.StatusOK }) {
		all |= c.Marks
		attachments += c.Attachments
		bytes += c.AttachedBytes
		for _, mark := range c.Marks.List() {
			counts[mark.Name]++
		}
	}
	var gaps []samples.Gap
	all &^= provider.Unmatched | provider.Loose // those have gaps of their own
	for _, mark := range stats.Filter(all.List(), func(mark provider.Mark) bool { return !mark.IsShared }) {
		gap := samples.Gap{Kind: samples.Uncounted, Name: mark.Name, What: doc.Count(counts[mark.Name], "call") + " had " + mark.What, Fix: mark.Fix}
		gap.OneWay = mark.IsExact() // the figures are whole for the replies that were scripted
		gaps = append(gaps, withAmount(gap, counts[mark.Name], "calls"))
		if mark.Name == provider.Attachment.List()[0].Name {
			gaps = append(gaps, withAmount(gap, attachments, "attachments"), withAmount(gap, bytes, "bytes"))
		}
	}
	return gaps
}

// answerGaps count the answers that a program should not have been given, or would not really be.
func (r *Record) answerGaps() []samples.Gap {
	var gaps []samples.Gap
	count := func(test func(provider.Call) bool, measure string, gap samples.Gap) {
		if calls := stats.Filter(r.Calls, func(c provider.Call) bool { return isAnswered(c) && test(c) }); len(calls) > 0 {
			gap.What = doc.Count(len(calls), "call") + " " + gap.What
			gap.Fix += " the first, which is " + describeCall(calls[0])
			gaps = append(gaps, withAmount(gap, len(calls), measure))
		}
	}
	count(func(c provider.Call) bool { return c.Unscripted }, "default answers", samples.Gap{
		Kind: samples.Unscripted, What: "matched none of the replies, and got the default answer", Fix: "add a rule under replies for",
	})
	count(func(c provider.Call) bool { return c.Unoffered }, "such answers", samples.Gap{
		Kind: samples.Unscripted, What: "got a call to a tool that was not offered, which no real model would make", Fix: "offer the rule's tool in",
	})
	count(func(c provider.Call) bool { return c.Truncated }, "answers", samples.Gap{
		Kind: samples.Truncated, OneWay: true, What: "got an answer that the limit on tokens cut short", Fix: "raise the limit of",
	})
	return gaps
}

func (r *Record) failureGaps() []samples.Gap {
	n, err := r.FirstFailure()
	if err == nil {
		return nil
	}
	var ms int64
	for _, w := range r.Workflows {
		ms += oneIf(w.Err != nil) * w.latency().Milliseconds()
	}
	return []samples.Gap{withAmount(samples.Gap{
		Kind: samples.Failures, OneWay: true, Scale: r.totalLatency(),
		What: fmt.Sprintf("%d of %d workflows failed, and are not in the latencies", r.Figures().Failed, len(r.Workflows)),
		Fix:  fmt.Sprintf("the first is %d: %s", n, excerpt(r.Workflows[n].Err.Error())), // and not its output, which may quote a prompt
	}, ms, "ms in all")}
}

// totalLatency is that of the workflows that succeeded, in milliseconds.
func (r *Record) totalLatency() float64 {
	l := r.Figures().Latency
	if l.Times == nil {
		return 0
	}
	return float64(l.Mean.Milliseconds() * l.Succeeded)
}

func describeCall(c provider.Call) string {
	if c.Agent == "" {
		return fmt.Sprintf("to %q", c.Model)
	}
	return fmt.Sprintf("from %q to %q", c.Agent, c.Model)
}

// modelSums add up some calls to one model.
type modelSums struct {
	ledger.Usage
	model string
	calls int
}

func (s modelSums) uncached() int64 { return s.InputTokens - s.CacheReadTokens }

// sumByModel returns the sums in the order of the models' names.
func sumByModel(calls []provider.Call) (all []modelSums) {
	for _, ofModel := range stats.Gather(calls, func(c provider.Call) string { return c.Model }) {
		sums := modelSums{model: ofModel[0].Model, calls: len(ofModel)}
		for _, c := range ofModel {
			sums.Usage = sums.Add(c.Usage)
		}
		all = append(all, sums)
	}
	return all
}

func (r *Record) priceGaps() []samples.Gap {
	var gaps []samples.Gap
	for _, sums := range sumByModel(stats.Filter(r.Calls, r.lacksPrice)) {
		gap := samples.Gap{
			Kind: samples.NoPrice,
			Name: sums.model,
			What: "the cost leaves out " + doc.Count(sums.calls, "call") + " with no price",
			Fix:  fmt.Sprintf("give the model %q the keys input and output", sums.model),
		}
		gaps = append(gaps, withAmount(gap, sums.uncached(), "uncached input tokens"), withAmount(gap, sums.OutputTokens, "output tokens"))
	}
	return gaps
}

// cacheGaps are for the models whose cached tokens are billed as any input, for want of a price.
// Breaking their cache, or writing to it in vain, would then cost nothing.
func (r *Record) cacheGaps() []samples.Gap {
	var gaps []samples.Gap
	priced := stats.Filter(r.Calls, func(c provider.Call) bool { return isAnswered(c) && !c.Unpriced })
	for _, sums := range sumByModel(priced) {
		rates, listed := r.Scenario.Rates.Models[sums.model]
		if listed && rates.Input == 0 || !listed && r.Scenario.Rates.Per1KTokens == 0 { // it is free, or has a well-known model's prices
			continue
		}
		gap := func(what, key string) samples.Gap {
			return samples.Gap{Kind: samples.NoPrice, Name: sums.model, What: what, Fix: fmt.Sprintf("give the model %q the key %s", sums.model, key)}
		}
		if rates.CacheRead == rates.Input {
			const whole = 10_000
			reads := gap("less of the input is read from the cache, which has no price of its own", "cache_read")
			reads.Inverse = true
			reads.OneWay = true
			reads.Scale = whole
			gaps = append(gaps, withAmount(reads, whole*sums.CacheReadTokens/max(1, sums.InputTokens), "tokens in 10,000"))
		}
		if rates.CacheWrite == rates.Input && sums.CacheWriteTokens > 0 {
			writes := gap("writes to the cache have no price of their own, and are billed as input", "cache_write")
			writes.OneWay = true
			writes.Scale = float64(sums.uncached())
			gaps = append(gaps, withAmount(writes, sums.CacheWriteTokens, "tokens written"))
		}
	}
	return gaps
}

func (r *Record) timeGaps() []samples.Gap {
	byModel := sumByModel(stats.Filter(r.Calls, isUntimed))
	if len(byModel) == 0 {
		return nil
	}
	overlaps := r.overlaps(isUntimed)
	var gaps []samples.Gap
	for _, sums := range byModel {
		gap := samples.Gap{
			Kind: samples.NoTime,
			Name: sums.model,
			What: "the latency leaves out " + doc.Count(sums.calls, "call") + " with no time",
			Fix:  fmt.Sprintf("give the model %q the keys first_token and per_token", sums.model),
		}
		if r.Recordings != nil {
			gap.What = "the latency has only a part of the time of " + doc.Count(sums.calls, "call") + ", or none, as no recording has it for that model and form of reply"
			gap.Fix += ", or record the calls with flowbench record"
		}
		overlapping := withAmount(gap, overlaps[sums.model], "overlaps with other work")
		overlapping.Inverse = true
		gaps = append(gaps, withAmount(gap, sums.calls, "calls"), withAmount(gap, sums.OutputTokens, "output tokens"), overlapping)
	}
	return gaps
}

// overlaps counts, by model, how often a chosen call ran beside another of its workflow, or outlasted
// that. Where calls take no time, only this shows that they are waited for one by one.
func (r *Record) overlaps(chosen func(provider.Call) bool) map[string]int {
	starts := map[int][]time.Duration{} // by arrival
	ends := map[int][]time.Duration{}
	for _, c := range r.Calls {
		starts[c.Arrival] = append(starts[c.Arrival], c.Sent) // they are in order
		ends[c.Arrival] = append(ends[c.Arrival], c.Ended)
	}
	for _, times := range ends {
		slices.Sort(times)
	}
	overlaps := map[string]int{}
	for _, c := range stats.Filter(r.Calls, chosen) {
		startedBeforeItsEnd, _ := slices.BinarySearch(starts[c.Arrival], c.Ended)
		endedByItsStart, _ := slices.BinarySearch(ends[c.Arrival], c.Sent+1)
		overlaps[c.Model] += startedBeforeItsEnd - endedByItsStart - 1
		if c.Arrival >= 0 && c.Ended > r.Workflows[c.Arrival].Ended {
			overlaps[c.Model]++
		}
	}
	return overlaps
}

func (r *Record) backgroundGaps() []samples.Gap {
	var gaps []samples.Gap
	if c := r.Command; c != nil && c.Processes > 0 {
		gaps = append(gaps, withAmount(samples.Gap{
			Kind: samples.Background,
			What: fmt.Sprintf("workflows left processes that had not ended when the run did (%d), whose later work is not in the figures", c.Processes),
			Fix:  "have them end, or start them as a service",
		}, c.Processes, "processes"))
	}
	if r.StillCalling {
		gaps = append(gaps, samples.Gap{
			Kind: samples.Background,
			What: "calls were still coming long after the last workflow, and the figures have them only until the run was ended",
			Fix:  "have that work come to an end",
		})
	}
	if r.FastTicker {
		gaps = append(gaps, samples.Gap{
			Kind: samples.Background, Name: "ticker", Ambient: true,
			What: "a fast ticker kept the run from waiting a day for late calls", Fix: "slow it down for the benchmark",
		})
	}
	if r.Goroutines > 0 {
		gaps = append(gaps, withAmount(samples.Gap{
			Kind: samples.Background,
			What: "workflows left " + doc.Count(r.Goroutines, "goroutine") + " still waiting when the run ended, whose later work is not in the figures",
			Fix:  "have them end, or start them in start",
		}, r.Goroutines, "goroutines"))
	}
	return gaps
}

const useAFake = "put a fake that calls program.Tool in its place"

func (r *Record) outsideGaps() []samples.Gap {
	var gaps []samples.Gap
	e := r.Escapes
	if e.Blocked.Count > 0 {
		gaps = append(gaps, r.blockedGap())
	}
	if r.Command != nil {
		return append(gaps, r.clockGaps()...)
	}
	if e.Allowed.Count > 0 { // connections are pooled, so their number says nothing of the work
		gaps = append(gaps, samples.Gap{
			Kind: samples.Outside, Name: "local", What: "the program uses the real " + describeConnection(e.Allowed) + ", whose work is not billed", Fix: useAFake,
		})
	}
	if e.Children {
		gaps = append(gaps, samples.Gap{
			Kind: samples.Outside, Name: "process", What: "the program has a child process, whose work is not simulated", Fix: useAFake,
		})
	}
	if e.Unwatched {
		gaps = append(gaps, samples.Gap{
			Kind: samples.Outside, Name: "unwatched", Ambient: true,
			What: "this system does not show a program's own connections and child processes", Fix: "run it on Linux, where seccomp is allowed",
		})
	}
	// The wait is sampled, so a short one may be chance. It matters as a share of the time that it is missing from.
	const leastWait, leastShare = 50 * time.Millisecond, 0.001
	latency := r.totalLatency()
	if waited := r.RealWait.Milliseconds(); r.RealWait >= leastWait && float64(waited) >= leastShare*latency {
		gaps = append(gaps, withAmount(samples.Gap{
			Kind:  samples.RealWait,
			Scale: latency,
			What:  "the program waited about " + doc.Time(r.RealWait) + " for something real, which took no virtual time",
			Fix:   useAFake,
		}, waited, "ms"))
	}
	return gaps
}

// clockGaps are for a command that was not wholly in virtual time.
func (r *Record) clockGaps() []samples.Gap {
	var gaps []samples.Gap
	if why := r.Command.RealTime; why != "" {
		gaps = append(gaps, samples.Gap{
			Kind: samples.Outside, Name: "unwatched",
			What: "this run was in real time, as " + why + ". Its figures vary, and hold the program's CPU time. " +
				"Connections that ignore HTTP_PROXY and HTTPS_PROXY were neither stopped nor seen. " +
				"A process that left its process group may still be running, and the CPU time may leave out child processes",
			Fix: "for virtual time, run it on linux/amd64 where tracing is allowed",
		})
	}
	if allowed := r.Escapes.Allowed; allowed.Count > 0 {
		gaps = append(gaps, samples.Gap{
			Kind: samples.Outside, Name: "allowed",
			What: "the program uses the real " + allowed.Address + ", whose work is not billed. While that was open, " +
				doc.Time(r.Command.Paced) + " passed in real time, so the figures vary",
			Fix: "start a stand-in for it with the program",
		})
	}
	return gaps
}

func (r *Record) blockedGap() samples.Gap {
	blocked := r.Escapes.Blocked
	fix := "build clients and their workers inside start, on its client or the default one, and for another service " + useAFake
	if r.Command != nil {
		fix = "start that service or a stand-in with the program, or give its HOST:PORT to --allow, or to allow in .flowbench.yaml"
	}
	return withAmount(samples.Gap{
		Kind: samples.Outside,
		Name: "network",
		What: "the program was stopped from reaching the real " + describeConnection(blocked),
		Fix:  fix,
	}, blocked.Count, "attempts")
}

func describeConnection(c Connections) string {
	if c.Line == "" {
		return c.Address
	}
	return c.Address + ", from " + c.Line
}
