// Package routes shows what flowbench route found in a table of outcomes.
package routes

import (
	"fmt"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/measure/attribute"
	"github.com/flowbench/flowbench/bench/internal/measure/cascade"
	"github.com/flowbench/flowbench/bench/internal/show/table"
)

// Routes is the result of flowbench route.
type Routes struct {
	File    string
	Rounded int // the costs that were rounded to a nano-dollar
	*cascade.Replay
	Split *attribute.Split // nil without --by
}

// A Section is a table, and what is said under it.
type Section struct {
	Title string
	Grids []table.Grid
	Notes []string
}

// Title says what was replayed.
func (r *Routes) Title() string {
	tasks := table.Count(r.Tasks, "task")
	if r.Trials > r.Tasks {
		tasks = fmt.Sprintf("%d trials of %s", r.Trials, tasks)
	}
	return fmt.Sprintf("%s: %s on %s", r.File, table.Count(len(r.Singles), "model"), tasks)
}

// Sections returns those that have something to show.
func (r *Routes) Sections() []Section {
	sections := []Section{r.splitSection(), r.frontierSection(), r.singlesSection(), r.checkerSection(), r.onlineSection()}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Grids) == 0 })
}

// Write puts the conclusions first, as the tables can fill a screen.
func (r *Routes) Write(p *table.Page) {
	p.Title("%s", r.Title())
	p.Wrap(r.Conclusions()...)
	p.Wrap(r.Caveats()...)
	for _, section := range r.Sections() {
		for _, grid := range section.Grids {
			p.Fit(grid)
		}
		p.Wrap(section.Notes...)
	}
}
