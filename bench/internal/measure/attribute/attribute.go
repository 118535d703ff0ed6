// Package attribute splits recorded tries by the values of some columns, and works out which of
// the columns the failures go with.
package attribute

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/measure/outcomes"
)

// MaxGroups bounds the combinations of values.
const MaxGroups = 10_000

// A Split is the recorded rows of a table, by the crossed values of some columns.
type Split struct {
	Columns    []string
	Groups     []Group  // sorted by their values
	Effects    []Effect // in the order of the columns
	Confounded [][2]string
}

// A Group is the rows that have the same values.
type Group struct {
	Values []string
	outcomes.Tally
	Intervals outcomes.Intervals

	inflation float64
}

// By splits the table. It needs at least one column.
func By(table *outcomes.Table, columns []outcomes.Column) (*Split, error) {
	var rows []*outcomes.Row
	for i := range table.Rows {
		if table.Rows[i].Recorded {
			rows = append(rows, &table.Rows[i])
		}
	}
	s := &Split{}
	for _, column := range columns {
		s.Columns = append(s.Columns, column.Name)
	}
	crossed := partition(rows, columns)
	if len(crossed) > MaxGroups {
		return nil, fmt.Errorf("--by %s makes %d groups, and the most is %d; choose columns with fewer values",
			strings.Join(s.Columns, ","), len(crossed), MaxGroups)
	}
	s.Groups = groups(crossed)
	for i, column := range columns {
		s.Effects = append(s.Effects, effect(column.Name, i, s.Groups, groups(partition(rows, columns[i:i+1]))))
	}
	s.Confounded = confounded(rows, columns, table.Columns())
	return s, nil
}

// between joins values into a key. No cell holds it, and it sorts first.
const between = "\x00"

func partition(rows []*outcomes.Row, columns []outcomes.Column) map[string][]*outcomes.Row {
	parts := map[string][]*outcomes.Row{}
	values := make([]string, len(columns))
	for _, row := range rows {
		for i, column := range columns {
			values[i] = column.Value(row)
		}
		key := strings.Join(values, between)
		parts[key] = append(parts[key], row)
	}
	return parts
}

func groups(parts map[string][]*outcomes.Row) (groups []Group) {
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		sample := byTask(parts[key])
		groups = append(groups, Group{
			Values:    strings.Split(key, between),
			Tally:     sample.Total(),
			Intervals: sample.Intervals(),
			inflation: sample.Inflation(),
		})
	}
	return groups
}

// byTask sorts the rows, so that floats are added in the same order whatever the file's.
func byTask(rows []*outcomes.Row) (sample outcomes.Sample) {
	slices.SortFunc(rows, func(a, b *outcomes.Row) int { return strings.Compare(a.Task, b.Task) })
	for i, row := range rows {
		if i == 0 || row.Task != rows[i-1].Task {
			sample = append(sample, outcomes.Tally{})
		}
		sample[len(sample)-1].Add(row.Success, row.Cost)
	}
	return sample
}
