package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

// MaxGroups bounds the combinations of labels.
const MaxGroups = 10_000

// A Split is the recorded rows of a table, by the crossed labels of some columns.
type Split struct {
	Keys       []string
	Groups     []Group   // sorted by their labels
	Alone      [][]Group // by each key alone
	Confounded [][2]string
	Cause      *stats.Cause // nil if there is none, or its column is confounded
}

// A Group is the rows that have the same labels.
type Group struct {
	Labels []string
	Tally
	Intervals Intervals
}

// By splits the table. It needs at least one column.
func By(table *Table, columns []Column) (*Split, error) {
	var rows []*Row
	for i := range table.Rows {
		if table.Rows[i].Recorded {
			rows = append(rows, &table.Rows[i])
		}
	}
	s := &Split{}
	for _, column := range columns {
		s.Keys = append(s.Keys, column.Name)
	}
	// No cell holds a zero byte, and it sorts first.
	crossed := stats.Gather(rows, func(row *Row) string { return strings.Join(labelsOf(row, columns), "\x00") })
	if len(crossed) > MaxGroups {
		return nil, fmt.Errorf("--by %s makes %d groups, and the most is %d; choose columns with fewer values",
			strings.Join(s.Keys, ","), len(crossed), MaxGroups)
	}
	var tries []stats.Tries
	s.Groups, tries = groups(crossed, columns)
	for i, column := range columns {
		alone, _ := groups(stats.Gather(rows, column.Value), columns[i:i+1])
		s.Alone = append(s.Alone, alone)
	}
	s.Confounded = confounded(rows, columns, table.Columns())
	cause := stats.FindCause(s.Keys, tries)
	if cause != nil && !slices.ContainsFunc(s.Confounded, func(pair [2]string) bool { return slices.Contains(pair[:], cause.Key) }) {
		s.Cause = cause
	}
	return s, nil
}

func labelsOf(row *Row, columns []Column) (labels []string) {
	for _, column := range columns {
		labels = append(labels, column.Value(row))
	}
	return labels
}

func groups(parts [][]*Row, columns []Column) (groups []Group, tries []stats.Tries) {
	for _, rows := range parts {
		var sample Sample
		ofTask := map[string]int64{}
		for _, same := range stats.Gather(rows, func(row *Row) string { return row.Task }) {
			var task Tally
			for _, row := range same {
				task.Add(row.Success, row.Cost)
			}
			sample = append(sample, task)
			ofTask[same[0].Task] = int64(len(same))
		}
		g := Group{Labels: labelsOf(rows[0], columns), Tally: sample.Total(), Intervals: sample.Intervals()}
		groups = append(groups, g)
		tries = append(tries, stats.Tries{Labels: g.Labels, Count: int64(g.Count), Failures: int64(g.Count - g.Solved), OfTask: ofTask})
	}
	return groups, tries
}
