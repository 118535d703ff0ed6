package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// What is fixed in some prompts, and how a prompt would be with the rest moved behind that.

// layouts have what is fixed in all of an agent's prompts, and what is fixed in each workflow, such as its history.
type layouts struct {
	shared    layout
	byArrival map[int]layout
	// These say that the order of the tools varies, and that a setting which is in the cache's key does.
	sortsTools, dropsSalt bool
	// ordered has one text for each block that holds the same words in every prompt, but not in one order.
	ordered map[int]string
}

func layoutsOf(calls []provider.Call) *layouts {
	ls := &layouts{byArrival: map[int]layout{}, ordered: map[int]string{}}
	first := calls[0].Blocks
	for _, c := range calls {
		tools, firstTools := toolsOf(c.Blocks), toolsOf(first)
		ls.sortsTools = ls.sortsTools || !slices.Equal(tools, firstTools) && slices.Equal(slices.Sorted(slices.Values(tools)), slices.Sorted(slices.Values(firstTools)))
		ls.dropsSalt = ls.dropsSalt || len(first) > 0 && len(c.Blocks) > 0 && c.Blocks[0].Salt != first[0].Salt
	}
	for i, b := range first {
		if isShuffled(calls, i) {
			ls.ordered[i] = b.Text
		}
	}
	var prompts [][]provider.Block
	for _, c := range calls {
		prompts = append(prompts, ls.steadied(c.Blocks))
	}
	ls.shared = layoutOf(prompts, len(prompts))
	for _, own := range stats.GroupBy(calls, func(c provider.Call) int { return c.Arrival }) {
		prompts = nil
		for _, c := range own {
			p := prompt{blocks: ls.steadied(c.Blocks)}
			p.arrange(ls.shared, &c)
			prompts = append(prompts, p.blocks)
		}
		ls.byArrival[own[0].Arrival] = layoutOf(prompts, 2)
	}
	return ls
}

// isShuffled reports whether a block differs between the calls only in the order of its words, as one that is joined from a set does.
func isShuffled(calls []provider.Call, block int) bool {
	sorted := func(text string) []string { return slices.Sorted(slices.Values(words(text))) }
	first := calls[0].Blocks[block].Text
	own, varies := sorted(first), false
	for _, c := range calls {
		if block < len(c.Blocks) && c.Blocks[block].Text == first {
			continue
		}
		if block >= len(c.Blocks) || !slices.Equal(own, sorted(c.Blocks[block].Text)) {
			return false
		}
		varies = true
	}
	return varies
}

func (ls *layouts) arrange(c *provider.Call, blocks []provider.Block) prompt {
	p := prompt{blocks: ls.steadied(blocks)}
	p.arrange(ls.shared, c)
	p.arrange(ls.byArrival[c.Arrival], c)
	return p
}

// steadied returns a copy of a prompt, without what varies though it is no text.
func (ls *layouts) steadied(blocks []provider.Block) []provider.Block {
	steady := slices.Clone(blocks)
	for i := range steady {
		steady[i].Text = cmp.Or(ls.ordered[i], steady[i].Text)
	}
	if ls.sortsTools {
		tools := stats.Filter(blocks, isSchema)
		slices.SortFunc(tools, func(a, b provider.Block) int { return strings.Compare(a.Tool, b.Tool) })
		for i, b := range steady {
			if isSchema(b) { // a breakpoint and the overhead stay in their places
				steady[i].Tool, steady[i].Text, steady[i].Size = tools[0].Tool, tools[0].Text, b.Overhead+tools[0].Size-tools[0].Overhead
				tools = tools[1:]
			}
		}
	}
	if ls.dropsSalt && len(steady) > 0 {
		steady[0].Salt = ""
	}
	return steady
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
			runs[r] = markPattern.ReplaceAllLiteralString(runs[r], "")
		}
		l = append(l, runs)
	}
}

// commonRuns returns the parts of the runs that the text has too.
func commonRuns(runs []string, text string) (common []string) {
	if len(runs) == 1 && runs[0] == text {
		return runs
	}
	for _, run := range runs {
		if found := strings.Index(text, run); found >= 0 && len(run) >= shortestRun {
			common, text = append(common, run), text[found+len(run):]
			continue
		}
		// As rsync does: index the text in pieces, and slide along the run. Any part that is long enough has a whole piece.
		const piece = shortestRun / 2
		places := map[string][]int{}
		for at := 0; at+piece <= len(text); at += piece {
			places[text[at:at+piece]] = append(places[text[at:at+piece]], at)
		}
		var runUsed, textUsed int
		for at := 0; at+piece <= len(run); at++ {
			candidates := places[run[at:at+piece]]
			next, _ := slices.BinarySearch(candidates, textUsed)
			if next == len(candidates) {
				continue
			}
			from, found := at, candidates[next]
			for from > runUsed && found > textUsed && run[from-1] == text[found-1] {
				from, found = from-1, found-1
			}
			if length := outcome.CommonPrefix(run[from:], text[found:]); length >= shortestRun {
				common = append(common, run[from:from+length])
				runUsed, textUsed, at = from+length, found+length, from+length-1
			}
		}
		text = text[textUsed:]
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
	isQuestionMoved := false
	end := span{block: -1} // the last run that is worth it
	for i := range min(len(l), len(p.blocks)) {
		text, role, at := p.blocks[i].Text, p.blocks[i].Role, 0
		isConversation := role.IsModels() || role == provider.Result
		if role == provider.Thought { // the API itself drops some
			continue
		}
		// Instructions can go anywhere, but a conversation keeps its order.
		if isConversation && (isQuestionMoved || !slices.Equal(l[i], []string{text})) {
			break
		}
		before := len(gaps)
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
		isQuestionMoved = isQuestionMoved || role == provider.User && len(gaps) > before
	}
	if end.block < 0 {
		return
	}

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
