package routes

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/measure/attribute"
	"github.com/flowbench/flowbench/bench/internal/show/table"
)

func (r *Routes) splitSection() Section {
	split := r.Split
	if split == nil {
		return Section{}
	}
	s := Section{Title: "By " + strings.Join(split.Columns, " and "), Notes: r.Attribution()}
	s.addGroups(strings.Join(split.Columns, ", "), split.Groups)
	if len(split.Columns) > 1 {
		for _, effect := range split.Effects {
			s.addGroups(effect.Column, effect.Groups)
		}
	}
	return s
}

func (s *Section) addGroups(heading string, groups []attribute.Group) {
	if len(groups) > mostRows {
		s.Notes = append(s.Notes, fmt.Sprintf("By %s, these %d of the %d groups have the most failures; JSON has all.", heading, mostRows, len(groups)))
		groups = slices.Clone(groups)
		slices.SortStableFunc(groups, func(a, b attribute.Group) int { return cmp.Compare(b.Count-b.Solved, a.Count-a.Solved) })
		groups = groups[:mostRows]
	}
	grid := table.Grid{Headings: []string{heading, "rows", "solved", "95% interval", "cost", "a success", "95% interval"}}
	for _, g := range groups {
		grid.Rows = append(grid.Rows, []string{
			groupName(g), strconv.Itoa(g.Count), solved(g.Tally), span(g.Intervals.Success, percent),
			dollars(float64(g.Cost)), perSuccess(g.Tally), span(g.Intervals.CostPerSuccess, dollars),
		})
	}
	s.Grids = append(s.Grids, grid)
}

func groupName(g attribute.Group) string {
	var values []string
	for _, value := range g.Values {
		values = append(values, cmp.Or(value, "(empty)"))
	}
	return strings.Join(values, ", ")
}

// Attribution says which of the --by columns the failures go with.
func (r *Routes) Attribution() (sentences []string) {
	split := r.Split
	for _, pair := range split.Confounded {
		sentences = append(sentences, fmt.Sprintf(
			"%s and %s are confounded: they change together, so these rows cannot tell their effects apart. Record each value of one with several of the other.",
			pair[0], pair[1]))
	}
	cause := split.Cause()
	if cause != nil {
		sentences = append(sentences, fmt.Sprintf("The failures go with %s: %s.", cause.Column, extremes(*cause)))
	}
	for _, effect := range split.Effects {
		isCause := cause != nil && cause.Column == effect.Column
		if !isCause && !split.IsConfounded(effect.Column) {
			sentences = append(sentences, lesserEffect(split, effect, cause))
		}
	}
	return sentences
}

func lesserEffect(split *attribute.Split, effect attribute.Effect, cause *attribute.Effect) string {
	switch {
	case len(effect.Groups) == 1:
		return effect.Column + " has only one value, so it explains nothing."
	case effect.Clear() && cause != nil:
		return fmt.Sprintf("%s matters too, but much less: %s.", effect.Column, extremes(effect))
	case effect.Clear():
		return fmt.Sprintf("%s is one of the columns that matter: %s.", effect.Column, extremes(effect))
	case len(split.Columns) == 1:
		return effect.Column + " makes no clear difference to success."
	}
	others := slices.DeleteFunc(slices.Clone(split.Columns), func(name string) bool { return name == effect.Column })
	return fmt.Sprintf("Within the same %s, %s makes no clear difference to success.", strings.Join(others, " and "), effect.Column)
}

func extremes(effect attribute.Effect) string {
	byShare := func(a, b attribute.Group) int { return cmp.Compare(a.Share(), b.Share()) }
	worst := slices.MinFunc(effect.Groups, byShare)
	best := slices.MaxFunc(effect.Groups, byShare)
	return fmt.Sprintf("%s solved with %s, and %s with %s", solved(worst.Tally), groupName(worst), solved(best.Tally), groupName(best))
}
