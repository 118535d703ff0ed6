package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

// stories are one more run of each side of a program. Either may be nil.
type stories struct {
	Match
	old, new *outcome.Story
}

// AddStories adds what a program's two sides tell of themselves. The new side's agents get their old names, as in the rows.
func (r *Report) AddStories(m Match, old, current *outcome.Story) {
	if current != nil && m.Old.Basis != nil && m.New.Basis != nil {
		oldNames := matchAgents(m.Old.Basis.Sketches, m.New.Basis.Sketches)
		for name, oldName := range oldNames {
			current.Forks[oldName] = current.Forks[name]
		}
		for i, span := range current.Timeline.Spans {
			current.Timeline.Spans[i].Name = cmp.Or(oldNames[span.Name], span.Name)
		}
	}
	r.stories = append(r.stories, stories{m, old, current})
}

// writeReasons says why a program's row has regressed, and where each cache that broke now ends.
func (v View) writeReasons(d *doc.Doc, row *Row) {
	var sentences, broken []string
	for _, r := range row.Reasons {
		sentences = append(sentences, r.Text+".")
		if r.BreaksCache {
			broken = append(broken, r.Agent)
		}
	}
	d.Say(sentences...)
	at := slices.IndexFunc(v.stories, func(s stories) bool { return s.Package == row.Package && s.Name == row.Benchmark && s.new != nil })
	for _, agent := range doc.Distinct(broken) {
		if at < 0 || v.stories[at].new.Forks[agent] == nil {
			continue
		}
		fork := v.stories[at].new.Forks[agent]
		sentence := fmt.Sprintf("Where the cache of %s ends: %s.", outcome.AgentName(agent), fork)
		if old := v.stories[at].old; old != nil && old.Forks[agent] != nil && fork.Tokens >= old.Forks[agent].Tokens {
			sentence += " That is no sooner than before, so look for a lost breakpoint, or for calls that are now sent together or far apart."
		} else if !d.ShowsPrompts {
			sentence += " --prompts shows the text."
		}
		d.Say(sentence)
		d.Quote(fork.Quotes...)
	}
}

// writeStories shows each program's two timelines together, and its bill by part.
func (v View) writeStories(d *doc.Doc) {
	for _, s := range v.stories {
		d.Subtitle(s.Name + ", one workflow on both sides")
		var timelines []doc.Timeline
		names := []string{v.Old, v.New}
		for side, story := range []*outcome.Story{s.old, s.new} {
			if story != nil {
				timelines = append(timelines, doc.Timeline{Title: names[side] + ": " + story.Timeline.Title, Spans: story.Timeline.Spans})
			}
		}
		d.Timelines(timelines...)
		s.writeParts(d)
		d.Note("The gate only compares. For findings of waste, use flowbench ablate or program.Ablate.")
	}
}

func (v View) writeTranscripts(d *doc.Doc) {
	for _, s := range v.stories {
		for side, story := range []*outcome.Story{s.old, s.new} {
			if story != nil {
				story.WriteTranscript(d, "Transcript of "+s.Name+" in "+[]string{v.Old, v.New}[side])
			}
		}
	}
}

// writeParts has the parts that changed most first.
func (s stories) writeParts(d *doc.Doc) {
	parts, _, _ := s.breakdowns()
	if len(parts) == 0 {
		return
	}
	size := func(c change) float64 { return max(c.growth(), -c.growth()) }
	slices.SortStableFunc(parts, func(a, b *partChange) int {
		return cmp.Or(cmp.Compare(size(b.cost), size(a.cost)), cmp.Compare(b.cost[1], a.cost[1]))
	})
	table := doc.NewTable(doc.Name.Columns("agent", "part"), doc.Figure.Columns("old cost", "new", "old tokens", "new", "old cached", "new"))
	add := func(agent, name string, p *partChange) {
		certainty := s.certainty()
		certainty.Unknown = certainty.Unknown || !slices.ContainsFunc(parts, func(p *partChange) bool { return p.cost != change{} })
		cached := p.cached.per(p.tokens)
		table.Add(agent, name, outcome.PerThousand(p.cost[0], 1, certainty), outcome.PerThousand(p.cost[1], 1, certainty),
			doc.Thousands(p.tokens[0]), doc.Thousands(p.tokens[1]), doc.Percent(cached[0], 0), doc.Percent(cached[1], 0))
	}
	var all partChange
	for i, p := range parts {
		if i < doc.MostRows {
			add(outcome.AgentName(p.Agent), outcome.PartName(p.Kind, p.Tool), p)
		}
		for side := range all.cost {
			all.cost[side] += p.cost[side]
			all.tokens[side] += p.tokens[side]
			all.cached[side] += p.cached[side]
		}
	}
	add("all", doc.Count(len(parts), "part"), &all)
	d.Subtitle(outcome.PartsTitle)
	d.Table(table)
}
