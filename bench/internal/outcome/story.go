package outcome

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A Story is what a page shows of a run beside its figures. It has the text of prompts, so it is
// in no benchmark's output. The gate reads it from a file, which another release may have written.
type Story struct {
	Workflow   int          `json:"workflow"`
	Timeline   doc.Timeline `json:"timeline"`
	Transcript []Passage    `json:"transcript"`
	// Forks has one for each agent that made several calls.
	Forks map[string]*Fork `json:"forks"`
}

// A Passage is one call of a transcript.
type Passage struct {
	Head  string   `json:"head"`
	Lines []string `json:"lines"`
}

// Story tells of a workflow or, for a number that none has, of the one at the p95. The run must have kept its text.
func (r *Record) Story(workflow int) *Story {
	if workflow < 0 || workflow >= len(r.Workflows) {
		workflow = max(0, r.workflowAtP95())
	}
	w := r.Workflows[workflow]
	s := &Story{Workflow: workflow, Transcript: r.passages(workflow), Forks: map[string]*Fork{}}
	s.Timeline.Title = fmt.Sprintf("Workflow %d took %s", workflow, doc.Time(w.latency()))
	if w.Err != nil {
		s.Timeline.Title += ", and failed"
	}
	steps := r.Steps()[workflow]
	path := criticalPath(steps)
	for _, step := range steps[:len(steps)-1] {
		name := cmp.Or(step.Agent, step.Model)
		if step.Tool != "" {
			name = "the tool " + step.Tool
		}
		s.Timeline.Spans = append(s.Timeline.Spans, doc.Span{Name: name, From: step.Began - w.Arrived, To: step.Ended - w.Arrived, Critical: slices.Contains(path, step)})
	}
	if !slices.ContainsFunc(r.Calls, func(c provider.Call) bool { return c.Arrival == workflow }) {
		s.Timeline.Title += ". No call is known to be its own"
	}
	for _, calls := range stats.GroupBy(stats.Filter(r.Calls, isAnswered), func(c provider.Call) string { return c.Agent }) {
		if fork := DearestFork(calls); fork != nil {
			s.Forks[calls[0].Agent] = fork
		}
	}
	return s
}

// WriteStory writes the story that the gate has asked for, if it has.
func (r *Record) WriteStory() error {
	path := os.Getenv(samples.StoryVariable)
	if path == "" {
		return nil
	}
	workflow, err := strconv.Atoi(os.Getenv(samples.StoryWorkflowVariable))
	if err != nil {
		workflow = -1
	}
	text, _ := json.Marshal(r.Story(workflow)) // strings and whole numbers always marshal
	return os.WriteFile(path, text, 0o600)
}

// WriteTimeline writes the workflow's calls, and its critical path.
func (s *Story) WriteTimeline(d *doc.Doc) {
	d.Title("Timeline")
	d.Timelines(s.Timeline)
}

// WriteTranscript writes each call below a line that opens it.
func (s *Story) WriteTranscript(d *doc.Doc, title string) {
	d.Title(title)
	d.Note("It has the text of prompts. Each piece is shown once, where it is first sent.")
	for _, p := range s.Transcript {
		d.Fold(p.Head, p.Lines...)
	}
}

// passages has each text of a prompt once, where it is first sent.
func (r *Record) passages(workflow int) (passages []Passage) {
	const mostCalls = 200
	w := r.Workflows[workflow]
	calls := stats.Filter(r.Calls, func(c provider.Call) bool { return c.Arrival == workflow })
	shown := map[string]bool{}
	for _, c := range calls[:min(len(calls), mostCalls)] {
		told := Transcribe(c, w.Arrived)
		p := Passage{Head: told[0]}
		if isAnswered(c) && c.Dialogue != nil {
			for _, b := range c.Blocks {
				head := fmt.Sprintf("%s, %s", PartName(provider.KindOf(&b), b.Tool), doc.Count(b.Size.Tokens(), "token"))
				if shown[b.Text] {
					continue
				}
				shown[b.Text] = true
				p.Lines = append(p.Lines, headed(head, b.Text)...)
			}
			said := c.Answer
			for _, call := range c.ToolCalls {
				said += "\n" + call.Name + call.Arguments
				shown[call.Name+call.Arguments] = true
			}
			shown[c.Answer] = true
			p.Lines = append(p.Lines, headed("the reply, from "+describeAnswerer(c), said)...)
		}
		passages = append(passages, p)
	}
	if len(calls) > mostCalls {
		passages = append(passages, Passage{Head: doc.Count(len(calls)-mostCalls, "later call") + " are left out"})
	}
	if w.Output != "" {
		passages = append(passages, Passage{"the end of what it printed", strings.Split(w.Output, "\n")})
	}
	if w.Err != nil {
		passages = append(passages, Passage{"why it failed", strings.Split(w.Err.Error(), "\n")})
	}
	return passages
}

// headed returns the start of a text, below a line that says what it is.
func headed(head, text string) []string {
	const longest = 4000
	shown := fmt.Sprintf("%.*s", longest, text)
	if len(shown) < len(text) {
		shown += "…"
	}
	return append([]string{"── " + head}, strings.Split(strings.TrimSpace(shown), "\n")...)
}

// A Fork is the first place where two prompts differ. A cache ends there.
type Fork struct {
	// Tokens is about how many come before it, and Part says what it is in. That is "" if one prompt begins with all of the other.
	Tokens int64  `json:"tokens"`
	Part   string `json:"part"`
	// Quotes have the text around it, in each of the two.
	Quotes []string `json:"quotes"`
}

// DearestFork takes the call that has the most input outside the cache, beside the most alike of the few before it.
// That is the one with the most text in common, and not the longest prefix: what lies behind the fork is what the cache has lost.
// It returns nil if there are not two calls with their text.
func DearestFork(calls []provider.Call) (fork *Fork) {
	const lookBack = 50
	calls = stats.Filter(calls, func(c provider.Call) bool { return c.Dialogue != nil })
	missed := func(i int) int64 { return calls[i].Usage.InputTokens - calls[i].Usage.CacheReadTokens }
	dearest := len(calls) - 1 // of equals the last, as the first few may have come before the cache was filled
	for i := dearest; i > 0; i-- {
		if missed(i) > missed(dearest) {
			dearest = i
		}
	}
	earlier := calls[:max(0, dearest)]
	// One that is still under way has not filled the cache, however alike it is.
	if ended := stats.Filter(earlier, func(c provider.Call) bool { return c.Ended <= calls[dearest].Sent }); len(ended) > 0 {
		earlier = ended
	}
	most := 0
	for _, c := range earlier[max(0, len(earlier)-lookBack):] {
		if shared := sharedBytes(c.Blocks, calls[dearest].Blocks); shared >= most {
			most, fork = shared, forkOf(c.Blocks, calls[dearest].Blocks)
		}
	}
	return fork
}

// sharedBytes counts those that two prompts have in common at the start and at the end of each block.
func sharedBytes(one, other []provider.Block) (shared int) {
	for i := range min(len(one), len(other)) {
		a, b := one[i].Text, other[i].Text
		same := CommonPrefix(a, b)
		for end := 1; same < min(len(a), len(b)) && a[len(a)-end] == b[len(b)-end]; end++ {
			same++
		}
		shared += same
	}
	return shared
}

func forkOf(one, other []provider.Block) *Fork {
	var size provider.Size
	for i := range min(len(one), len(other)) {
		a, b := one[i].Text, other[i].Text
		switch {
		case one[i].Salt != other[i].Salt:
			return &Fork{Tokens: size.WholeTokens(), Part: "settings", Quotes: []string{strconv.Quote(one[i].Salt), strconv.Quote(other[i].Salt)}}
		case a == b:
			size += other[i].Size
			continue
		}
		same := CommonPrefix(a, b)
		size += (other[i].Size - other[i].Overhead) * provider.Size(same) / provider.Size(max(1, len(b)))
		const before, after = 30, 40
		quote := func(text string) string {
			return strconv.Quote(strings.ToValidUTF8(text[max(0, same-before):min(len(text), same+after)], ""))
		}
		return &Fork{Tokens: size.WholeTokens(), Part: PartName(provider.KindOf(&other[i]), other[i].Tool), Quotes: []string{quote(a), quote(b)}}
	}
	return &Fork{Tokens: size.WholeTokens()}
}

// CommonPrefix returns how many bytes two texts share at their start.
func CommonPrefix(a, b string) (same int) {
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return same
}

// String returns a clause that has none of the prompts' text.
func (f *Fork) String() string {
	if f.Part == "" {
		return fmt.Sprintf("two of its prompts begin with the same %s tokens", doc.Thousands(f.Tokens))
	}
	return fmt.Sprintf("two of its prompts share %s tokens, and first differ in the %s", doc.Thousands(f.Tokens), f.Part)
}
