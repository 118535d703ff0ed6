package snapshot

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A Layout is an arrangement of the tables. A snapshot records its own, and is
// verified byte for byte. So a layout never changes: add another instead.
type Layout string

const (
	// Rows is benchstat's default: a table for each unit, with a row for each
	// benchmark and runner. It stays narrow however many runners there are.
	Rows Layout = "rows"
	// Columns has a column for each runner, compared with sequential. It is the
	// layout of a snapshot that names none.
	Columns Layout = ""
)

func (l Layout) flags(set *samples.Set) ([]string, error) {
	switch l {
	case Rows:
		return nil, nil
	case Columns:
		return runnerColumns(set), nil
	}
	return nil, fmt.Errorf("%w for the layout %q; upgrade flowbench", ErrUnavailable, l)
}

// runnerColumns pins the order of the columns, since the first is the base.
func runnerColumns(set *samples.Set) []string {
	var runners []string
	for _, g := range set.Groups() {
		for _, runner := range g.Runners {
			switch {
			case slices.Contains(runners, runner):
			case runner == "sequential":
				runners = slices.Insert(runners, 0, runner)
			default:
				runners = append(runners, runner)
			}
		}
	}
	if len(runners) == 0 || slices.Equal(runners, []string{""}) {
		return nil
	}
	for i, runner := range runners {
		runners[i] = strconv.Quote(runner)
	}
	return []string{"-col", "/runner@(" + strings.Join(runners, " ") + ")"}
}
