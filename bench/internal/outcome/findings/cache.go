package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// findCacheWaste finds the fixed text that an agent sends again and again, and that is not read from the cache.
// It looks at the marked run, in which no two replies are alike, as those of a real model are not.
func (l *lab) findCacheWaste() {
	var alone, rest []string
	for _, agent := range l.agents {
		if l.isUnread(agent) {
			continue
		}
		if first := l.of[agent][0]; len(l.steps) == 1 && !first.IsEmbedding && totalOf(first.Blocks).Tokens() >= first.CacheMinimum {
			alone = append(alone, agent)
		}
		if !l.findCacheWasteOf([]string{agent}) {
			rest = append(rest, agent)
		}
	}
	for _, agents := range l.sharers(rest) {
		l.findCacheWasteOf(agents)
	}
	if len(alone) > 0 {
		l.untested("one workflow does not show what the long prompts of "+doc.List(alone, ", ")+
			" share with another's; give the scenario arrivals, as in {rate: 1/s, count: 5}", CacheBreak, Uncached)
	}
}

// sharers groups the agents that send one model the same long text. What varies before it may be just what tells them apart:
// their instructions, or a question at the start of a prompt that has none.
func (l *lab) sharers(agents []string) (groups [][]string) {
	for _, agent := range agents {
		own := l.of[agent][0]
		at := slices.IndexFunc(groups, func(group []string) bool {
			first := l.of[group[0]][0]
			if first.Model != own.Model || own.IsEmbedding || headOf(own) != headOf(first) {
				return false
			}
			var shared provider.Size
			for i, runs := range layoutOf([][]provider.Block{own.Blocks, first.Blocks}, 2) {
				shared += sizeOf(&own.Blocks[i], len(strings.Join(runs, "")))
			}
			return shared.Tokens() >= max(1, own.CacheMinimum)
		})
		if at < 0 {
			groups = append(groups, []string{agent})
		} else {
			groups[at] = append(groups[at], agent)
		}
	}
	return stats.Filter(groups, func(group []string) bool { return len(group) > 1 })
}

// headOf names what an API puts before all the text of a prompt, so that no program can move it.
func headOf(c provider.Call) string {
	return fmt.Sprint(slices.Sorted(slices.Values(toolsOf(c.Blocks))), c.Schema)
}

// findCacheWasteOf reports whether it found some in the calls of those agents, taken together.
func (l *lab) findCacheWasteOf(agents []string) bool {
	const least = 0.05 // of their input
	isTheirs := func(c provider.Call) bool { return slices.Contains(agents, c.Agent) && c.Tool == "" && !c.IsEmbedding }
	calls, marked := stats.Filter(l.calls, isTheirs), stats.Filter(answered(l.marked), isTheirs)
	if len(marked) < 2 {
		return false
	}
	layouts := layoutsOf(marked)
	input, cached := inputOf(calls)
	var cacheable, longest int64
	var broken []provider.Call
	for i, c := range calls {
		p := layouts.arrange(&c, c.Blocks)
		isBroken := p.moved != nil || layouts.sortsTools || layouts.dropsSalt || len(layouts.ordered) > 0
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
		return false
	}
	f := &Finding{Kind: Uncached, Agent: agents[0], Unless: "Text that is fixed only in this scenario, such as a fake tool's, looks fixed too."}
	f.mend = stateless(func(c *provider.Call, e *provider.Edit) {
		if isTheirs(*c) {
			p := layouts.arrange(c, blocksOf(c, e))
			e.Blocks = slices.Concat(p.blocks, p.moved)
		}
	})
	mended := l.runWith(f.mend)
	if mended == nil {
		l.add(f, nil)
		return false
	}
	_, nowCached := inputOf(stats.Filter(answered(mended), isTheirs))
	if float64(nowCached-cached) < least*float64(input) || l.savingOf(mended).cost() < 0 {
		return false
	}
	gain := fmt.Sprintf("%s of its input is read from the cache, and not %s.",
		doc.Percent(float64(nowCached)/float64(input), 0), doc.Percent(float64(cached)/float64(input), 0))
	f.Evidence = fmt.Sprintf("Up to %s tokens at the start of its prompts repeat, and no breakpoint ends them. With one, %s", doc.Thousands(longest), gain)
	f.Fix = "mark the end of the text that repeats, as with cache_control."
	if len(broken) > 0 {
		fork := outcome.DearestFork(calls)
		f.Kind, f.quotes = CacheBreak, fork.Quotes
		f.Evidence = fmt.Sprintf("A part that varies stands before up to %s tokens that do not: %s. With that part out of the way, %s",
			doc.Thousands(longest), fork, gain)
		f.Fix = layouts.fix()
		if len(stats.GroupBy(calls, headOf)) > 1 {
			f.Fix = "send the same tools and schema with every call, and " + f.Fix
		}
		if broken[0].Breakpoint > 0 {
			f.Fix += " End that text with a breakpoint."
		}
	}
	if len(agents) > 1 {
		f.Evidence = "Its calls are taken with those of " + doc.List(agents[1:], ", ") + ", which send the same long text. " + f.Evidence
	}
	l.add(f, mended)
	l.noteSameQuestion()
	return true
}

func (ls *layouts) fix() string {
	const move = "put what varies after the fixed text."
	switch {
	case ls.sortsTools:
		return "offer the tools in one order, and " + move
	case len(ls.ordered) > 0:
		return "keep the pieces of that text in one order, and " + move
	case ls.dropsSalt:
		return "keep settings such as prompt_cache_key the same, and " + move
	}
	return move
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
