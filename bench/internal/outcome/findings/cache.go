package findings

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// findCacheWaste finds the fixed text that an agent sends again and again, and that is not read from the cache.
// It looks at the marked run, in which no two replies are alike, as those of a real model are not.
func (l *lab) findCacheWaste() {
	const least = 0.05 // of an agent's input
	var alone []string
	for _, marked := range stats.GroupBy(answered(l.marked), func(c provider.Call) string { return c.Agent }) {
		agent := marked[0].Agent
		if l.of[agent] == nil || l.isUnread(agent) {
			continue
		}
		if first := marked[0]; len(l.steps) == 1 && totalOf(first.Blocks).Tokens() >= first.CacheMinimum {
			alone = append(alone, agent)
		}
		if len(marked) < 2 {
			continue
		}
		layouts := layoutsOf(marked)
		input, cached := inputOf(l.of[agent])
		var cacheable, longest int64
		var broken []provider.Call
		for i, c := range l.of[agent] {
			p := layouts.arrange(&c, c.Blocks)
			isBroken := p.moved != nil || layouts.sortsTools || layouts.dropsSalt
			if p.fixed.Tokens() < c.CacheMinimum || i == 0 || !isBroken && c.Breakpoint == 0 {
				continue
			}
			cacheable += max(0, p.fixed.Tokens()-c.Usage.CacheReadTokens)
			longest = max(longest, p.fixed.Tokens())
			if isBroken {
				broken = append(broken, c)
			}
		}
		if float64(cacheable) < least*float64(input) {
			continue
		}
		f := &Finding{Kind: Uncached, Agent: agent, Unless: "Text that is fixed only in this scenario, such as a fake tool's, looks fixed too."}
		f.mend = stateless(func(c *provider.Call, e *provider.Edit) {
			if c.Agent == agent && c.Tool == "" {
				p := layouts.arrange(c, blocksOf(c, e))
				e.Blocks = slices.Concat(p.blocks, p.moved)
			}
		})
		mended := l.runWith(f.mend)
		if mended == nil {
			l.add(f, nil)
			continue
		}
		_, nowCached := inputOf(stats.Filter(answered(mended), func(c provider.Call) bool { return c.Agent == agent }))
		if float64(nowCached-cached) < least*float64(input) || l.savingOf(mended).cost() < 0 {
			continue
		}
		gain := fmt.Sprintf("%s of its input is read from the cache, and not %s.",
			doc.Percent(float64(nowCached)/float64(input), 0), doc.Percent(float64(cached)/float64(input), 0))
		f.Evidence = fmt.Sprintf("Up to %s tokens at the start of its prompts repeat, and no breakpoint ends them. With one, %s", doc.Thousands(longest), gain)
		f.Fix = "mark the end of the text that repeats, as with cache_control."
		if len(broken) > 0 {
			fork := outcome.DearestFork(l.of[agent])
			f.Kind, f.quotes = CacheBreak, fork.Quotes
			f.Evidence = fmt.Sprintf("A part that varies stands before up to %s tokens that do not: %s. With that part out of the way, %s",
				doc.Thousands(longest), fork, gain)
			f.Fix = "put what varies after the fixed text."
			switch {
			case layouts.sortsTools:
				f.Fix = "offer the tools in one order, and " + f.Fix
			case layouts.dropsSalt:
				f.Fix = "keep settings such as prompt_cache_key the same, and " + f.Fix
			}
			if broken[0].Breakpoint > 0 {
				f.Fix += " End that text with a breakpoint."
			}
		}
		l.add(f, mended)
		l.noteSameQuestion()
	}
	if len(alone) > 0 {
		l.untested("one workflow does not show what the long prompts of "+doc.List(alone, ", ")+
			" share with another's; give the scenario arrivals, as in {rate: 1/s, count: 5}", CacheBreak, Uncached)
	}
}

// noteSameQuestion is for a program that ignores its arrival, so that even the user's text looks fixed.
func (l *lab) noteSameQuestion() {
	firsts := map[uint64]bool{}
	for _, steps := range l.steps {
		if steps[0].Dialogue != nil {
			firsts[keyOf(&steps[0].Call).hash] = true
		}
	}
	if len(firsts) == 1 && len(l.steps) > 1 {
		l.note("Every workflow begins with the same request, so more repeats than real traffic would. Give each arrival a question of its own.")
	}
}

func inputOf(calls []provider.Call) (input, cached int64) {
	for _, c := range calls {
		input += c.Usage.InputTokens
		cached += c.Usage.CacheReadTokens
	}
	return input, cached
}

// blocksOf returns a call's prompt, with the edits so far.
func blocksOf(c *provider.Call, e *provider.Edit) []provider.Block {
	if e.Blocks != nil {
		return e.Blocks
	}
	return c.Blocks
}
