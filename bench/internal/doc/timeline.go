package doc

import (
	"fmt"
	"strings"
	"time"
)

// A Timeline has a bar for each thing that was waited for.
type Timeline struct {
	Title string `json:"title"`
	Spans []Span `json:"spans"`
}

// A Span is one bar. Its times count from the timeline's start.
type Span struct {
	Name     string        `json:"name"`
	From     time.Duration `json:"from_ns"`
	To       time.Duration `json:"to_ns"`
	Critical bool          `json:"critical"`
}

// timelines are drawn to one scale, so that they can be compared.
type timelines struct {
	all    []Timeline
	length time.Duration
}

// Timelines adds them, one below the other. Of one with too many spans it shows the first [MostRows], the critical ones before others.
func (d *Doc) Timelines(all ...Timeline) {
	set := timelines{length: 1}
	for _, t := range all {
		room := MostRows
		for _, span := range t.Spans {
			set.length = max(set.length, span.To)
			if span.Critical {
				room--
			}
		}
		shown := Timeline{Title: t.Title}
		for _, span := range t.Spans {
			if !span.Critical {
				room--
			}
			if len(shown.Spans) < MostRows && (span.Critical || room >= 0) {
				shown.Spans = append(shown.Spans, span)
			}
		}
		if len(shown.Spans) < len(t.Spans) {
			shown.Title += fmt.Sprintf(" (%d of %d are shown)", len(shown.Spans), len(t.Spans))
		}
		set.all = append(set.all, shown)
	}
	d.blocks = append(d.blocks, set)
}

// place returns where a bar begins and how long it is, in a row of so many cells. The briefest gets one.
func (set timelines) place(span Span, cells int) (start, length int) {
	cell := func(t time.Duration) int { return int(0.5 + float64(cells)*float64(t)/float64(set.length)) }
	start = min(max(0, cell(span.From)), cells-1)
	return start, max(1, cell(span.To)-start)
}

func (set timelines) writeText(w *textWriter) {
	const cells = 32
	var lines listing
	for _, t := range set.all {
		lines = append(lines, t.Title)
		for _, span := range t.Spans {
			start, length := set.place(span, cells)
			ink := "░"
			if span.Critical {
				ink = "█"
			}
			bar := strings.Repeat(" ", start) + strings.Repeat(ink, length)
			lines = append(lines, fmt.Sprintf("|%-*s| %9s  %s", cells, bar, Time(span.To-span.From), span.Name))
		}
	}
	w.startBlock()
	append(lines, "█ is on the critical path.").writeText(w)
}

func (set timelines) writeMarkdown(w *textWriter) { set.writeText(w) }

// writeHTML draws only the bars, so that the names stay text which a phone can wrap.
func (set timelines) writeHTML(w *htmlWriter) {
	const cells = 400
	w.WriteString(`<p class="key"><span><i style="background:#d55e00"></i>on the critical path</span> <span><i style="background:#999"></i>beside it</span></p>`)
	w.WriteString(`<div class="timeline">`)
	for _, t := range set.all {
		fmt.Fprintf(w, "<b>%s</b>\n", escapeHTML(t.Title))
		for _, span := range t.Spans {
			start, length := set.place(span, cells)
			class, meaning := "", ""
			if span.Critical {
				class, meaning = "critical", ", on the critical path"
			}
			fmt.Fprintf(w, `<span>%s</span><svg viewBox="0 0 %d 1" preserveAspectRatio="none" role="img"><title>from %s to %s%s</title>`,
				escapeHTML(span.Name), cells, Time(span.From), Time(span.To), meaning)
			fmt.Fprintf(w, `<rect class="%s" x="%d" width="%d" height="1"/></svg><span class="figure">%s</span>`+"\n", class, start, length, Time(span.To-span.From))
		}
	}
	w.WriteString("</div>\n")
}
