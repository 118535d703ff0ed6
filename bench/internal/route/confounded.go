package route

import (
	"slices"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// confounded returns the pairs of columns that change together. It looks at those that were not
// asked for too, since it is one of them that would mislead.
func confounded(rows []*Row, asked, all []Column) (pairs [][2]string) {
	for i, a := range asked {
		for _, b := range all {
			named := func(c Column) bool { return c.Name == b.Name }
			if slices.ContainsFunc(asked[:i+1], named) {
				continue
			}
			bothAsked := slices.ContainsFunc(asked, named)
			if b.Name == TaskColumn && !bothAsked {
				continue // a property of tasks, such as their language, is a fair thing to split by
			}
			if predicts(rows, b, a) || bothAsked && predicts(rows, a, b) {
				pairs = append(pairs, [2]string{a.Name, b.Name})
			}
		}
	}
	return pairs
}

// predicts reports whether knowing one column removes nine in ten of the errors in guessing the
// other (Goodman and Kruskal's lambda).
func predicts(rows []*Row, known, guessed Column) bool {
	parts := stats.Gather(rows, known.Value)
	if 3*len(parts) > len(rows) {
		return false // a column such as a timestamp would predict anything
	}
	wrong := 0
	for _, part := range parts {
		wrong += wrongGuesses(part, guessed)
	}
	blind := wrongGuesses(rows, guessed)
	return blind > 0 && 10*wrong <= blind
}

// wrongGuesses counts the rows that lack the column's commonest value.
func wrongGuesses(rows []*Row, column Column) int {
	counts := map[string]int{}
	most := 0
	for _, row := range rows {
		value := column.Value(row)
		counts[value]++
		most = max(most, counts[value])
	}
	return len(rows) - most
}
