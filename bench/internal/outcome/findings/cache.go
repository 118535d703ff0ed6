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
			if p.fixed.Tokens() < c.CacheMinimum || i == 0 || p.moved == nil && c.Breakpoint == 0 {
				continue
			}
			cacheable += max(0, p.fixed.Tokens()-c.Usage.CacheReadTokens)
			longest = max(longest, p.fixed.Tokens())
			if p.moved != nil {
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
				e.Blocks = append(p.blocks, p.moved...)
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
			f.Evidence = fmt.Sprintf("A part that varies stands before up to %s tokens that do not: %s. With that part moved to the end, %s",
				doc.Thousands(longest), fork, gain)
			f.Fix = "put what varies after the fixed text."
			if broken[0].Breakpoint > 0 {
				f.Fix = "put what varies after the fixed text, and a breakpoint between them."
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
	const sentence = "Every workflow begins with the same request, so more repeats than real traffic would. Give each arrival a question of its own."
	if len(firsts) == 1 && len(l.steps) > 1 && !slices.Contains(l.report.notes, sentence) {
		l.note(sentence)
	}
}

func inputOf(calls []provider.Call) (input, cached int64) {
	for _, c := range calls {
		input += c.Usage.InputTokens
		cached += c.Usage.CacheReadTokens
	}
	return input, cached
}

// blocksOf returns a copy of a call's prompt, with the edits so far.
func blocksOf(c *provider.Call, e *provider.Edit) []provider.Block {
	if e.Blocks != nil {
		return slices.Clone(e.Blocks)
	}
	return slices.Clone(c.Blocks)
}

// layouts have what is fixed in all of an agent's prompts, and what is fixed in each workflow, such as its history.
type layouts struct {
	shared    layout
	byArrival map[int]layout
}

func layoutsOf(calls []provider.Call) *layouts {
	var prompts [][]provider.Block
	for _, c := range calls {
		prompts = append(prompts, c.Blocks)
	}
	ls := &layouts{shared: layoutOf(prompts, len(prompts)), byArrival: map[int]layout{}}
	for _, own := range stats.GroupBy(calls, func(c provider.Call) int { return c.Arrival }) {
		prompts = nil
		for _, c := range own {
			p := prompt{blocks: c.Blocks}
			p.arrange(ls.shared, &c)
			prompts = append(prompts, p.blocks)
		}
		ls.byArrival[own[0].Arrival] = layoutOf(prompts, 2)
	}
	return ls
}

func (ls *layouts) arrange(c *provider.Call, blocks []provider.Block) prompt {
	p := prompt{blocks: blocks}
	p.arrange(ls.shared, c)
	p.arrange(ls.byArrival[c.Arrival], c)
	return p
}

// A layout has, for each block of some prompts, the runs of text that all of them have there, in order.
type layout [][]string

// shortestRun is in bytes. What two texts share that is shorter is taken for chance, unless it is all of both.
const shortestRun = 200

// layoutOf goes as far as so many of the prompts reach.
func layoutOf(prompts [][]provider.Block, fewest int) (l layout) {
	for i := 0; ; i++ {
		prompts = stats.Filter(prompts, func(blocks []provider.Block) bool { return i < len(blocks) })
		if len(prompts) < fewest {
			return l
		}
		runs := []string{prompts[0][i].Text}
		for _, blocks := range prompts[1:] {
			runs = commonRuns(runs, blocks[i].Text)
		}
		for r := range runs {
			runs[r] = markPattern.ReplaceAllString(runs[r], "")
		}
		l = append(l, runs)
	}
}

// commonRuns returns the parts of the runs that the text has too.
func commonRuns(runs []string, text string) (common []string) {
	const anchor = shortestRun / 2 // so that every run which is long enough has a whole one
	if len(runs) == 1 && runs[0] == text {
		return runs
	}
	for _, run := range runs {
		for at := 0; at+anchor <= len(run); at += anchor {
			found := strings.Index(text, run[at:at+anchor])
			if found < 0 {
				continue
			}
			length := outcome.CommonPrefix(run[at:], text[found:])
			for at > 0 && found > 0 && run[at-1] == text[found-1] {
				at, found, length = at-1, found-1, length+1
			}
			if length >= shortestRun {
				common = append(common, run[at:at+length])
				text = text[found+length:]
			}
			run, at = run[at+length:], -anchor
		}
	}
	return common
}

// A prompt is one that is being arranged for the cache.
type prompt struct {
	blocks []provider.Block
	moved  []provider.Block // what varies, and now goes last
	fixed  provider.Size    // of the prefix that repeats
}

// arrange moves out what varies before the fixed text, as far as that is small beside it, and marks where the fixed text ends.
func (p *prompt) arrange(l layout, c *provider.Call) {
	const mostVarying = 0.25 // of the fixed text that follows
	type span struct{ block, from, to int }
	var gaps []span
	var varying, gained, movable int
	end := span{block: -1} // the last run that is worth it
	for i := range min(len(l), len(p.blocks)) {
		text, at := p.blocks[i].Text, 0
		for _, run := range l[i] {
			found := strings.Index(text[at:], run)
			if found < 0 {
				continue
			}
			if found > 0 {
				gaps, varying = append(gaps, span{i, at, at + found}), varying+found
			}
			if at += found + len(run); varying > 0 {
				gained += len(run)
			}
			if float64(varying) <= mostVarying*float64(gained) && (varying == 0 || gained >= shortestRun) {
				end, movable = span{block: i, to: at}, len(gaps)
			}
		}
		if at < len(text) {
			gaps, varying = append(gaps, span{i, at, len(text)}), varying+len(text)-at
		}
	}
	if end.block < 0 {
		return
	}

	p.blocks = slices.Clone(p.blocks)
	if last := &p.blocks[end.block]; end.to < len(last.Text) && c.Breakpoint > 0 {
		p.blocks = slices.Insert(p.blocks, end.block+1, cut(last, end.to, len(last.Text)))
	}
	tail := len(p.blocks[end.block].Text) - end.to
	for _, gap := range slices.Backward(gaps[:movable]) {
		p.moved = append(p.moved, cut(&p.blocks[gap.block], gap.from, gap.to))
	}
	last := &p.blocks[end.block]
	p.fixed = max(p.fixed, totalOf(p.blocks[:end.block+1])-sizeOf(last, tail))
	if last.CacheFor <= 0 {
		last.CacheFor = c.Breakpoint
	}
}

// cut takes some text out of a block, and returns it as another.
func cut(b *provider.Block, from, to int) provider.Block {
	part := provider.Block{Role: b.Role, Text: b.Text[from:to], Size: sizeOf(b, to-from)}
	b.Text, b.Size = b.Text[:from]+b.Text[to:], b.Size-part.Size
	return part
}

func totalOf(blocks []provider.Block) (size provider.Size) {
	for _, b := range blocks {
		size += b.Size
	}
	return size
}

// sizeOf returns that of so many bytes of a block.
func sizeOf(b *provider.Block, bytes int) provider.Size {
	return (b.Size - b.Overhead) * provider.Size(bytes) / provider.Size(max(1, len(b.Text)))
}
