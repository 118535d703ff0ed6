package route

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// The most rows of a table. JSON has them all.
const (
	mostPolicies = 12
	mostRows     = 40
)

// IsBest reports whether the policy is the one that was chosen or given.
func (r *Routes) IsBest(p *Policy) bool {
	return r.Best != nil && slices.Equal(p.Models, r.Best.Models)
}

func (r *Routes) frontierSection() Section {
	s := Section{Title: "The frontier"}
	if len(r.Frontier) == 0 {
		return s
	}
	var shown []*Policy
	for i, p := range r.Frontier {
		if spreadHas(i, len(r.Frontier)) || r.IsBest(p) {
			shown = append(shown, p)
		}
	}
	note := fmt.Sprintf("Of %d policies, no other both solves more and costs less a task.", r.Policies)
	if r.LeftOut > 0 {
		note = fmt.Sprintf("Of the %d policies that the table can tell of, no other both solves more and costs less a task.", r.Policies-r.LeftOut)
	}
	if len(shown) < len(r.Frontier) {
		note += fmt.Sprintf(" These are %d of %d; JSON has all.", len(shown), len(r.Frontier))
	}
	s.Notes = []string{note}
	if r.Best != nil && r.Best.Thin == nil {
		legend := "* is the best."
		if len(r.Policy) > 0 {
			legend = "* is the policy that you gave."
		}
		if !slices.ContainsFunc(shown, r.IsBest) {
			shown = append(shown, r.Best)
			legend += " It is not on the frontier."
		}
		s.Notes = append(s.Notes, legend)
	}
	if r.CheckCost > 0 {
		s.Notes = append(s.Notes, "Costs include "+r.CheckCost.String()+" for checking each try.")
	}
	s.Grids = []doc.Table{r.policyGrid("frontier", shown, true)}
	return s
}

// spreadHas reports whether i is among mostPolicies places that are spread evenly from 0 to n-1.
func spreadHas(i, n int) bool {
	for place := range mostPolicies {
		if place*(n-1)/(mostPolicies-1) == i {
			return true
		}
	}
	return false
}

func (r *Routes) singlesSection() Section {
	ratio := func(p *Policy) float64 {
		if p.Solved == 0 {
			return math.Inf(1)
		}
		return float64(p.Cost) / float64(p.Solved)
	}
	singles := slices.Clone(r.Singles)
	slices.SortStableFunc(singles, func(a, b *Policy) int { return cmp.Compare(ratio(a), ratio(b)) })
	s := Section{Title: "Each model alone"}
	if len(singles) > mostRows {
		s.Notes = []string{fmt.Sprintf("These %d of the %d models cost least for a success; JSON has all.", mostRows, len(singles))}
		singles = singles[:mostRows]
	}
	s.Grids = []doc.Table{r.policyGrid("model alone", singles, false)}
	return s
}

// policyGrid has a column of tasks only if they can differ, and times only if the table has any.
func (r *Routes) policyGrid(heading string, policies []*Policy, markBest bool) doc.Table {
	sparse := r.Missing.Pairs > 0
	timed := slices.ContainsFunc(policies, func(p *Policy) bool { return p.Seconds != nil })
	g := doc.FigureTable(heading, "solved", "a task", "a success")
	if timed {
		g.Columns = append(g.Columns, doc.Figure.Columns("mean", "p95")...)
	}
	if sparse {
		g.Columns = append(g.Columns, doc.Figure.Columns("tasks")...)
	}
	for _, p := range policies {
		share, task, success := figures(p.Totals)
		row := []string{Name(p.Models) + doubt(p), share, task, success}
		if markBest && r.IsBest(p) {
			row[0] += " *"
		}
		if timed {
			row = append(row, times(p.Seconds)...)
		}
		if sparse {
			row = append(row, strconv.Itoa(p.Count))
		}
		g.Rows = append(g.Rows, row)
	}
	return g
}

// doubt marks a policy whose figures may not stand for all the tasks.
func doubt(p *Policy) string {
	switch {
	case p.Thin != nil:
		return " (too few)"
	case len(p.Selected) > 0:
		return " (selected)"
	}
	return ""
}

func times(s *Seconds) []string {
	if s == nil {
		return []string{"unknown", "unknown"}
	}
	return []string{doc.Time(s.Mean * 1e9), doc.Time(s.P95 * 1e9)}
}

func (r *Routes) checkerSection() Section {
	s := Section{Title: "If the checker errs"}
	if len(r.Checked) == 0 {
		return s
	}
	g := doc.FigureTable("checker", "really solved", "wrong delivered", "tries a task", "a real success")
	for _, c := range r.Checked {
		mark := ""
		if c.Estimated {
			mark = "~"
		}
		cost := undefined
		if c.CostPerSuccess != nil {
			cost = mark + dollars(*c.CostPerSuccess)
		}
		tasks := float64(c.Tasks)
		g.Rows = append(g.Rows, []string{
			checker(c.Mistakes), mark + percent(c.Solved/tasks), mark + percent(c.Wrong/tasks), mark + triesPerTask(c.Attempts, c.Tasks), cost,
		})
	}
	s.Grids = []doc.Table{g}
	s.Notes = []string{"These are expected values for " + Name(r.Best.Models) + ". All other figures take the checker to be right."}
	return s
}

func checker(m Mistakes) string {
	accepts := "accepts " + rate(m.FalseAccept)
	rejects := "rejects " + rate(m.FalseReject)
	switch {
	case m == Mistakes{}:
		return "never errs"
	case m.FalseReject == 0:
		return accepts + " of wrong answers"
	case m.FalseAccept == 0:
		return rejects + " of right answers"
	}
	return accepts + " wrong, " + rejects + " right"
}

func (r *Routes) onlineSection() Section {
	s := Section{Title: "The router, from a cold start"}
	o := r.Online
	if o == nil {
		return s
	}
	row := func(name string, t Totals) []string {
		return []string{name, strconv.Itoa(t.Count), solved(t.Tally), triesPerTask(float64(t.Attempts), t.Count), perSuccess(t.Tally)}
	}
	progress := doc.FigureTable("router", "tasks", "solved", "tries a task", "a success")
	progress.Rows = [][]string{row("all draws", o.Totals), row("first fifth", o.FirstFifth), row("last fifth", o.LastFifth)}
	uses := doc.FigureTable("router's tries", "all", "last fifth", "accepted", "cost")
	for _, u := range o.Models[:min(len(o.Models), mostRows)] {
		uses.Rows = append(uses.Rows, []string{u.Model, strconv.Itoa(u.Count), strconv.Itoa(u.InLastFifth), solved(u.Tally), dollars(float64(u.Cost))})
	}
	s.Grids = []doc.Table{progress, uses}
	s.Notes = []string{fmt.Sprintf("The router starts cold, on tasks drawn with seed %d. Its costs include learning and checks.", r.Seed)}
	if !o.Meets(r.Floor) {
		s.Notes = append(s.Notes, "Over all draws it is under the floor of "+rate(r.Floor)+".")
	}
	if r.Missing.Pairs > 0 {
		s.Notes = append(s.Notes, "On each task it could try only the models that are recorded for it.")
	}
	return s
}
