// Package routes shows what flowbench route found in a table of outcomes.
package route

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// Routes is the result of flowbench route.
type Routes struct {
	File    string
	Rounded int // the costs that were rounded to a nano-dollar
	*Replay
	Split *Split // nil without --by
}

// A Section is a table, and what is said under it.
type Section struct {
	Title string
	Grids []doc.Table
	Notes []string
}

// Title says what was replayed.
func (r *Routes) Title() string {
	tasks := doc.Count(r.Tasks, "task")
	if r.Trials > r.Tasks {
		tasks = fmt.Sprintf("%d trials of %s", r.Trials, tasks)
	}
	return fmt.Sprintf("%s: %s on %s", r.File, doc.Count(len(r.Singles), "model"), tasks)
}

// Sections returns those that have something to show.
func (r *Routes) Sections() []Section {
	sections := []Section{r.splitSection(), r.frontierSection(), r.singlesSection(), r.checkerSection(), r.onlineSection()}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Grids) == 0 })
}

// Write puts the conclusions first, as the tables can fill a screen.
func (r *Routes) Write(p *doc.Doc) {
	p.Title(r.Title())
	p.Say(r.Conclusions()...)
	p.Say(r.Caveats()...)
	for _, section := range r.Sections() {
		for _, grid := range section.Grids {
			p.Table(grid)
		}
		p.Say(section.Notes...)
	}
}
