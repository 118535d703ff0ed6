package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/ledger"
)

// maxGroups bounds the combinations of labels.
const maxGroups = 10_000

// A split is the recorded rows of a table, grouped by their values in the columns of --by.
// It has the JSON keys of run's split, where they mean the same.
type split struct {
	Keys   []string           `json:"keys"`
	Groups []group            `json:"groups"` // by all keys together, sorted by their labels
	Cause  *stats.Cause       `json:"cause"`  // nil if there is none, or its column is confounded
	Alone  map[string][]group `json:"alone"`  // by each key alone
	// Confounded are the pairs of columns that change together, so that their effects cannot be told apart.
	Confounded [][2]string `json:"confounded"`
}

// A group is the rows that have the same labels.
type group struct {
	Labels         map[string]string `json:"labels"`
	Rows           int               `json:"rows"`
	Succeeded      int               `json:"succeeded"`
	Success        float64           `json:"success"`
	Cost           ledger.Money      `json:"cost_nanousd"`
	CostPerSuccess *ledger.Money     `json:"cost_per_success_nanousd"`
	Intervals      intervals         `json:"intervals"`

	tries stats.Tries
}

// splitBy returns nil for no columns.
func splitBy(table *Table, columns []keyColumn) (*split, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	var rows []*outcome
	for i := range table.rows {
		if table.rows[i].recorded {
			rows = append(rows, &table.rows[i])
		}
	}
	s := &split{Alone: map[string][]group{}}
	for _, column := range columns {
		s.Keys = append(s.Keys, column.name)
	}
	crossed := stats.Gather(rows, func(row *outcome) string { return row.key(columns) })
	if len(crossed) > maxGroups {
		return nil, fmt.Errorf("--by %s makes %d groups, and the most is %d; choose columns with fewer values",
			strings.Join(s.Keys, ","), len(crossed), maxGroups)
	}
	var tries []stats.Tries
	for _, part := range crossed {
		g := newGroup(part, columns...)
		s.Groups = append(s.Groups, g)
		tries = append(tries, g.tries)
	}
	for _, column := range columns {
		for _, part := range stats.Gather(rows, column.value) {
			s.Alone[column.name] = append(s.Alone[column.name], newGroup(part, column))
		}
	}
	s.Confounded = confounded(rows, columns, table.columns())
	cause := stats.FindCause(s.Keys, tries)
	if cause != nil && !slices.ContainsFunc(s.Confounded, func(pair [2]string) bool { return slices.Contains(pair[:], cause.Key) }) {
		s.Cause = cause
	}
	return s, nil
}

func newGroup(rows []*outcome, columns ...keyColumn) group {
	var all totals
	var tasks []stats.Cluster
	ofTask := map[string]int64{}
	for _, same := range stats.Gather(rows, func(row *outcome) string { return row.task }) {
		var task stats.Cluster
		for _, row := range same {
			task.Add(row.success, float64(row.cost))
			all.add(run{solved: row.success, cost: row.cost})
			ofTask[row.task]++
		}
		tasks = append(tasks, task)
	}
	all.finish(0)
	g := group{
		Labels:         map[string]string{},
		Rows:           all.Count,
		Succeeded:      all.Solved,
		Success:        all.rates().Solved,
		Cost:           all.Cost,
		CostPerSuccess: all.CostPerSuccess,
		Intervals:      intervalsOf(tasks, 1),
		tries:          stats.Tries{Count: int64(all.Count), Failures: int64(all.Count - all.Solved), OfTask: ofTask},
	}
	for _, column := range columns {
		g.Labels[column.name] = column.value(rows[0])
		g.tries.Labels = append(g.tries.Labels, column.value(rows[0]))
	}
	return g
}

// confounded returns the pairs of columns that change together. It looks at those that were not
// asked for too, since it is one of them that would mislead.
func confounded(rows []*outcome, asked, all []keyColumn) [][2]string {
	pairs := [][2]string{}
	for i, a := range asked {
		for _, b := range all {
			named := func(c keyColumn) bool { return c.name == b.name }
			if slices.ContainsFunc(asked[:i+1], named) {
				continue
			}
			bothAsked := slices.ContainsFunc(asked, named)
			if b.name == taskColumn && !bothAsked {
				continue // a property of tasks, such as their language, is a fair thing to split by
			}
			if predicts(rows, b, a) || bothAsked && predicts(rows, a, b) {
				pairs = append(pairs, [2]string{a.name, b.name})
			}
		}
	}
	return pairs
}

// predicts reports whether knowing one column removes nine in ten of the errors in guessing the
// other (Goodman and Kruskal's lambda).
func predicts(rows []*outcome, known, guessed keyColumn) bool {
	parts := stats.Gather(rows, known.value)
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
func wrongGuesses(rows []*outcome, column keyColumn) int {
	counts := map[string]int{}
	most := 0
	for _, row := range rows {
		value := column.value(row)
		counts[value]++
		most = max(most, counts[value])
	}
	return len(rows) - most
}
