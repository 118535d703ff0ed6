package route

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

func (r *Routes) splitSection() Section {
	split := r.Split
	if split == nil {
		return Section{}
	}
	s := Section{Title: "By " + strings.Join(split.Keys, " and "), Notes: r.Attribution()}
	s.addGroups(strings.Join(split.Keys, ", "), split.Groups)
	if len(split.Keys) > 1 {
		for i, key := range split.Keys {
			s.addGroups(key, split.Alone[i])
		}
	}
	return s
}

func (s *Section) addGroups(heading string, groups []Group) {
	if len(groups) > mostRows {
		s.Notes = append(s.Notes, fmt.Sprintf("By %s, these %d of the %d groups have the most failures; JSON has all.", heading, mostRows, len(groups)))
		groups = slices.Clone(groups)
		slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Count-b.Solved, a.Count-a.Solved) })
		groups = groups[:mostRows]
	}
	grid := doc.FigureTable(heading, "rows", "solved", "95% interval", "cost", "a success", "95% interval")
	for _, g := range groups {
		grid.Rows = append(grid.Rows, []string{
			groupName(g), strconv.Itoa(g.Count), solved(g.Tally), span(g.Intervals.Success, percent),
			dollars(float64(g.Cost)), perSuccess(g.Tally), span(g.Intervals.CostPerSuccess, dollars),
		})
	}
	s.Grids = append(s.Grids, grid)
}

func groupName(g Group) string {
	var values []string
	for _, value := range g.Labels {
		values = append(values, cmp.Or(value, "(none)"))
	}
	return strings.Join(values, ", ")
}

// Attribution says which of the --by columns are confounded, and which explains the failures.
func (r *Routes) Attribution() (sentences []string) {
	split := r.Split
	for _, pair := range split.Confounded {
		sentences = append(sentences, fmt.Sprintf(
			"%s and %s are confounded: they change together, so these rows cannot tell their effects apart. Record each value of one with several of the other.",
			pair[0], pair[1]))
	}
	if split.Cause != nil {
		sentences = append(sentences, split.Cause.Sentence())
	}
	return sentences
}
