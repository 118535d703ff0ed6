package route

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// mostPolicies is the most rows of the frontier's table. JSON has them all.
const mostPolicies = 12

// Write adds the result to a document. The conclusions come first, as the tables can fill a screen.
func (r *Result) Write(d *doc.Doc) {
	d.Title(r.title())
	d.Say(r.conclusions()...)
	d.Say(r.Warnings...)
	r.writeTables(d, func(string) {}) // in a terminal, a table's first heading is title enough
}

// HTML returns the result as a page, with its plot.
func (r *Result) HTML() ([]byte, error) {
	const caption = "High and to the left is better. A dashed line is the floor. Where models are close together, not all are named."
	var d doc.Doc
	d.Say(r.conclusions()...)
	d.Note(append([]string{r.title() + "."}, r.Warnings...)...)
	d.Title("Success against cost")
	d.Gallery(doc.Gallery{Plots: []doc.Plot{{Caption: caption, Image: r.plot()}}})
	r.writeTables(&d, d.Title)
	return d.HTML("flowbench route")
}

// title says what was replayed.
func (r *Result) title() string {
	tasks := doc.Count(r.Tasks, "task")
	if r.Trials > r.Tasks {
		tasks = fmt.Sprintf("%d trials of %s", r.Trials, tasks)
	}
	return fmt.Sprintf("%s: %s on %s", r.File, doc.Count(len(r.Singles), "model"), tasks)
}

// writeTables adds each section that has something to show, after it has called title for it.
func (r *Result) writeTables(d *doc.Doc, title func(string)) {
	if r.Split != nil {
		title("By " + strings.Join(r.Split.Keys, " and "))
		r.writeSplit(d)
	}
	if len(r.Frontier) > 0 {
		title("The frontier")
		r.writeFrontier(d)
	}
	title("Each model alone")
	r.writeSingles(d)
	if len(r.Checked) > 0 {
		title("If the checker errs")
		r.writeChecker(d)
	}
	if r.Online != nil {
		title("The router, from a cold start")
		r.writeOnline(d)
	}
}

func (r *Result) writeSplit(d *doc.Doc) {
	keys := r.Split.Keys
	notes := append(r.attribution(), writeGroups(d, strings.Join(keys, ", "), r.Split.Groups)...)
	if len(keys) > 1 {
		for _, key := range keys {
			notes = append(notes, writeGroups(d, key, r.Split.Alone[key])...)
		}
	}
	d.Note(notes...)
}

// writeGroups adds a table, and returns a note if it has left groups out.
func writeGroups(d *doc.Doc, heading string, groups []group) (notes []string) {
	if len(groups) > doc.MostRows {
		notes = append(notes, fmt.Sprintf("By %s, these %d of the %d groups have the most failures; JSON has all.", heading, doc.MostRows, len(groups)))
		mostFailures := func(a, b group) int { return cmp.Compare(b.tries.Failures, a.tries.Failures) }
		groups = slices.SortedStableFunc(slices.Values(groups), mostFailures)[:doc.MostRows]
	}
	table := doc.FigureTable(heading, "rows", "solved", "95% interval", "cost", "a success", "95% interval")
	for _, g := range groups {
		var labels []string
		for _, label := range g.tries.Labels {
			labels = append(labels, doc.Label(label))
		}
		table.Add(strings.Join(labels, ", "), strconv.Itoa(g.Rows), percent(g.Success), formatInterval(g.Intervals.Success, percent),
			dollars(float64(g.Cost)), perSuccess(g.Cost, g.Succeeded), formatInterval(g.Intervals.CostPerSuccess, dollars))
	}
	d.Table(table)
	return notes
}

// isBest reports whether the policy is the one that was chosen or given.
func (r *Result) isBest(p *policy) bool {
	return r.Best != nil && slices.Equal(p.Models, r.Best.Models)
}

func (r *Result) writeFrontier(d *doc.Doc) {
	var shown []*policy
	for i, p := range r.Frontier {
		if spreadHas(i, len(r.Frontier)) || r.isBest(p) {
			shown = append(shown, p)
		}
	}
	note := fmt.Sprintf("Of %d policies, no other both solves more and costs less a task.", r.Policies)
	if r.Policies == 1 {
		note = "There is only one policy."
	}
	if r.LeftOut > 0 {
		note = fmt.Sprintf("Of the %d policies that the table can tell of, no other both solves more and costs less a task.", r.Policies-r.LeftOut)
	}
	if len(shown) < len(r.Frontier) {
		note += fmt.Sprintf(" These are %d of %d; JSON has all.", len(shown), len(r.Frontier))
	}
	notes := []string{note}
	if r.bestHasFigures() {
		legend := "* is the best."
		if len(r.Policy) > 0 {
			legend = "* is the policy that you gave."
		}
		if !slices.ContainsFunc(shown, r.isBest) {
			shown = append(shown, r.Best)
			legend += " It is not on the frontier."
		}
		notes = append(notes, legend)
	}
	if r.CheckCost > 0 {
		notes = append(notes, "Costs include "+r.CheckCost.String()+" for checking each try.")
	}
	d.Table(r.policyTable("frontier", shown, true))
	d.Note(notes...)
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

func (r *Result) writeSingles(d *doc.Doc) {
	ratio := func(p *policy) float64 {
		if p.Solved == 0 {
			return math.Inf(1)
		}
		return float64(p.Cost) / float64(p.Solved)
	}
	singles := slices.SortedStableFunc(slices.Values(r.Singles), func(a, b *policy) int { return cmp.Compare(ratio(a), ratio(b)) })
	d.Table(r.policyTable("model alone", doc.FirstRows(singles), false))
	if len(singles) > doc.MostRows {
		d.Note(fmt.Sprintf("These %d of the %d models cost least for a success; JSON has all.", doc.MostRows, len(singles)))
	}
}

// policyTable has a column of tasks only if they can differ, and times only if the table has any.
func (r *Result) policyTable(heading string, policies []*policy, markBest bool) doc.Table {
	sparse := r.Missing.Pairs > 0
	timed := slices.ContainsFunc(policies, func(p *policy) bool { return p.Seconds != nil })
	table := doc.FigureTable(heading, "solved", "a task", "a success")
	if timed {
		table.AddFigures("mean", "p95")
	}
	if sparse {
		table.AddFigures("tasks")
	}
	for _, p := range policies {
		row := append([]string{policyName(p.Models) + caveatMark(p)}, p.figures()...)
		if markBest && r.isBest(p) {
			row[0] += " *"
		}
		if timed {
			row = append(row, times(p.Seconds)...)
		}
		if sparse {
			row = append(row, strconv.Itoa(p.Count))
		}
		table.Add(row...)
	}
	return table
}

// caveatMark marks a policy whose figures may not stand for all the tasks.
func caveatMark(p *policy) string {
	switch {
	case p.TooFew != nil:
		return " (too few)"
	case len(p.Selected) > 0:
		return " (selected)"
	}
	return ""
}

func times(s *timeSummary) []string {
	if s == nil {
		return []string{"unknown", "unknown"}
	}
	return []string{doc.Time(s.Mean * 1e9), doc.Time(s.P95 * 1e9)}
}

func (r *Result) writeChecker(d *doc.Doc) {
	table := doc.FigureTable("checker", "really solved", "wrong delivered", "tries a task", "a real success")
	for _, c := range r.Checked {
		mark := ""
		if c.Estimated {
			mark = "~"
		}
		cost := doc.Undefined
		if c.CostPerSuccess != nil {
			cost = mark + dollars(*c.CostPerSuccess)
		}
		tasks := float64(c.Tasks)
		table.Add(checkerName(c.ErrorRates), mark+percent(c.Solved/tasks), mark+percent(c.Wrong/tasks), mark+doc.Decimal(c.Attempts/tasks, 2), cost)
	}
	d.Table(table)
	d.Note("These are expected values for " + policyName(r.Best.Models) + ". All other figures take the checker to be right.")
}

func checkerName(errs ErrorRates) string {
	accepts := "accepts " + givenShare(errs.FalseAccept)
	rejects := "rejects " + givenShare(errs.FalseReject)
	switch {
	case errs == ErrorRates{}:
		return "never errs"
	case errs.FalseReject == 0:
		return accepts + " of wrong answers"
	case errs.FalseAccept == 0:
		return rejects + " of right answers"
	}
	return accepts + " wrong, " + rejects + " right"
}

func (r *Result) writeOnline(d *doc.Doc) {
	o := r.Online
	progress := doc.FigureTable("router", "tasks", "solved", "tries a task", "a success")
	add := func(name string, t totals) {
		progress.Add(name, strconv.Itoa(t.Count), t.percentSolved(), doc.Decimal(t.rates().Attempts, 2), perSuccess(t.Cost, t.Solved))
	}
	add("all draws", o.totals)
	add("first fifth", o.FirstFifth)
	add("last fifth", o.LastFifth)
	d.Table(progress)

	uses := doc.FigureTable("router's tries", "all", "last fifth", "accepted", "cost")
	for _, u := range doc.FirstRows(o.Models) {
		uses.Add(u.Model, strconv.Itoa(u.Attempts), strconv.Itoa(u.InLastFifth), percent(share(u.Solved, u.Attempts)), dollars(float64(u.Cost)))
	}
	d.Table(uses)

	notes := []string{fmt.Sprintf("The router starts cold, on tasks drawn with seed %d. Its costs include learning and checks.", r.Seed)}
	if !o.MeetsFloor {
		notes = append(notes, "Over all draws it is under the floor of "+givenShare(r.Floor)+".")
	}
	if r.Missing.Pairs > 0 {
		notes = append(notes, "On each task it could try only the models that are recorded for it.")
	}
	d.Note(notes...)
}

// policyName joins a policy's models in the order that they are tried.
func policyName(models []string) string { return strings.Join(models, " → ") }

func percent(share float64) string { return doc.Percent(share, 1) }

// givenShare writes a share that the user gave, with all its digits.
func givenShare(share float64) string { return doc.Decimal(doc.Significant(100*share, 12), -1) + "%" }

// dollars has three decimals, and more if that would leave under two digits. JSON has the exact amounts.
func dollars(nanos float64) string { return doc.Dollars(nanos, max(3, doc.PlacesFor(nanos/1e9, 2))) }

func (t totals) percentSolved() string { return percent(share(t.Solved, t.Count)) }

// figures returns the share solved, and the costs for a task and for a success. An estimate has a tilde.
func (t totals) figures() []string {
	switch e := t.Estimate; {
	case e == nil && t.Count == 0:
		return []string{doc.Undefined, doc.Undefined, doc.Undefined}
	case e == nil:
		return []string{t.percentSolved(), dollars(t.rates().Cost), perSuccess(t.Cost, t.Solved)}
	case e.Solved == 0:
		return []string{"~" + percent(0), "~" + dollars(e.Cost), doc.Undefined}
	default:
		return []string{"~" + percent(e.Solved), "~" + dollars(e.Cost), "~" + dollars(e.Cost/e.Solved)}
	}
}

func perSuccess(cost ledger.Money, solved int) string {
	if solved == 0 {
		return doc.Undefined
	}
	return dollars(float64(cost) / float64(solved))
}

func formatInterval(i *stats.Interval, write func(float64) string) string {
	if i == nil {
		return "unknown"
	}
	return write(i.Low) + " to " + write(i.High)
}
