package findings

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A repeat is a request that its workflow has paid for before.
type repeat struct{ first, again *outcome.Step }

var requestSeed = maphash.MakeSeed()

// A requestKey is the same for two calls of one workflow that ask the same.
type requestKey struct {
	arrival int
	hash    uint64
}

func keyOf(c *provider.Call) requestKey {
	var hash maphash.Hash
	hash.SetSeed(requestSeed)
	for _, text := range textsOf(c) {
		maphash.WriteComparable(&hash, text)
	}
	return requestKey{c.Arrival, hash.Sum64()}
}

func (l *lab) findDuplicates() {
	var repeats []repeat
	for n, steps := range l.steps {
		firsts := map[requestKey]*outcome.Step{}
		for _, s := range steps {
			if s.Dialogue == nil || s.Tool != "" || !isWhole(s) || s.Ended > l.whole.Workflows[n].Ended {
				continue
			}
			key := keyOf(&s.Call)
			if first := firsts[key]; first == nil {
				firsts[key] = s
			} else if r := (repeat{first, s}); !l.isHedge(r, steps) && !r.isSample() {
				repeats = append(repeats, r)
			}
		}
	}
	for _, repeats := range stats.GroupBy(repeats, func(r repeat) string { return r.again.Agent }) {
		agent := repeats[0].again.Agent
		if l.isUnread(agent) || l.isRetry(repeats) {
			continue
		}
		f := &Finding{
			Kind: Duplicate, Agent: agent, mend: reusing(repeats), Fix: "keep the first reply, and use it again.",
			Evidence: fmt.Sprintf("%d of its %s ask what their workflow has paid for already.", len(repeats), doc.Count(len(l.of[agent]), "call")),
			Unless:   "Samples that are meant to differ would look the same, if the scenario's replies do not.",
		}
		if repeats[0].first.MadeUp {
			f.Unless += " So would the retries of a made-up reply that the program cannot use."
		}
		mended := l.runWith(f.mend)
		switch {
		case mended == nil:
		case len(l.isSteady) == 0:
			f.Unless += " As the program's runs differ, it was not tested whether the first reply would do."
		case l.goesAsWell(mended):
			f.Evidence += " With the first reply in their place, the program made no more calls, and earned no less."
		default:
			continue
		}
		l.add(f, mended)
		for _, r := range repeats {
			l.isDuplicate[r.again.Place()] = true
		}
	}
}

// isWhole reports whether a call got a reply that there is no reason to ask for again.
func isWhole(s *outcome.Step) bool { return !s.Abandoned && !s.Broken && !s.Truncated && !s.IsWrong }

// isHedge reports whether two calls raced: the program went on when one ended, and did not wait for the other.
func (l *lab) isHedge(r repeat, steps []*outcome.Step) bool {
	winner, loser := r.first, r.again
	if loser.Began >= winner.Ended {
		return false
	}
	if loser.Ended < winner.Ended {
		winner, loser = loser, winner
	}
	setsOff := func(s *outcome.Step) bool {
		return slices.ContainsFunc(steps, func(next *outcome.Step) bool { return next.Previous() == s && next.Wait <= outcome.AtOnce })
	}
	winnerIsRead, loserIsRead := l.isRead[winner.Place()], l.isRead[loser.Place()]
	switch {
	case winnerIsRead && loserIsRead:
		return false
	case setsOff(winner):
		return winnerIsRead || !setsOff(loser) // a timer may fire just as the loser ends
	}
	return (winnerIsRead || loserIsRead) && !setsOff(loser)
}

// isSample reports whether the two are meant to differ, as for a vote: they are sent together or in a row, and ask for chance.
// If they are sent together, it is enough that a real model gave them different replies.
func (r repeat) isSample() bool {
	asksForChance := slices.ContainsFunc(r.again.Settings, func(s provider.Setting) bool {
		value, _ := strconv.ParseFloat(s.Value, 64)
		return value > 0 && (s.Key == "temperature" || s.Key == "generationConfig.temperature")
	})
	if r.again.Began-r.first.Began <= outcome.AtOnce {
		return asksForChance || !r.again.IsInvented && r.again.Answer != r.first.Answer
	}
	previous := r.again.Previous()
	return asksForChance && previous != nil && previous.Dialogue != nil && keyOf(&previous.Call) == keyOf(&r.again.Call)
}

// isRetry reports whether the program asks again because of what a reply says: with other replies, it asks more or less often.
func (l *lab) isRetry(repeats []repeat) bool {
	agent := repeats[0].again.Agent
	if !slices.ContainsFunc(repeats, func(r repeat) bool {
		return r.again.Previous() == r.first && r.first.IsText && !l.isRead[r.first.Place()]
	}) {
		return false
	}
	c := &claim{agent: agent, isRefutedBy: func(d *difference) bool {
		return slices.ContainsFunc(repeats, func(r repeat) bool { return d.missing[r.again.Place()] && !d.failed[r.again.Arrival] })
	}}
	l.test([]*claim{c})
	return c.isRefuted
}

// goesAsWell reports whether a run made no more calls than the whole run, and was worth as much.
func (l *lab) goesAsWell(r *outcome.Record) bool {
	before, after := l.whole.Figures(), r.Figures()
	return after.Value >= before.Value && after.Failed <= before.Failed && len(answered(r)) <= len(l.calls)
}

// reusing gives the repeats their first reply, for nothing, as soon as that has come.
// It finds them anew by what they ask, since a call that ends sooner moves the others' places.
func reusing(repeats []repeat) mend {
	agent := repeats[0].again.Agent
	return func() editor {
		waits := map[int][]time.Duration{} // by arrival
		for _, r := range repeats {
			waits[r.again.Arrival] = append(waits[r.again.Arrival], max(0, r.first.Ended-r.again.Sent))
		}
		firsts := map[requestKey]provider.Call{}
		return func(c *provider.Call, e *provider.Edit) {
			if len(waits[c.Arrival]) == 0 || c.Tool != "" {
				return
			}
			key := keyOf(c)
			first, isRepeat := firsts[key]
			if !isRepeat || first.Place() == c.Place() { // or it is that one again, after a refusal
				firsts[key] = *c
				return
			}
			if c.Agent != agent {
				return
			}
			if c.IsText && !first.IsInvented { // the length of an invented one is chance, and no sign of a second opinion
				e.Answer = first.Answer
			}
			e.Free, e.Takes = true, &waits[c.Arrival][0]
			waits[c.Arrival] = waits[c.Arrival][1:]
		}
	}
}
