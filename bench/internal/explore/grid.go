package explore

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/fixtures"
)

// Limits on one forecast.
const (
	MaxRows  = 1_000
	MaxSeeds = 10_000
	maxRuns  = 100_000 // rows times seeds

	maxRowTasks = 2_000_000 // each row has its own copy of the tasks
)

// A Grid is what --set and --vary ask for.
type Grid struct {
	Fixed []fixtures.Setting
	Axes  []gridAxis
}

// A gridAxis is a key, and the values to try.
type gridAxis struct {
	Path   string
	Values []string
}

// ParseGrid reads the values of --set and of --vary.
func ParseGrid(set, vary []string) (Grid, error) {
	var g Grid
	var paths []string
	for _, text := range set {
		setting, err := parseSetting(text)
		if err != nil {
			return Grid{}, fmt.Errorf("--set %q %w", text, err)
		}
		g.Fixed = append(g.Fixed, setting)
		paths = append(paths, setting.Path)
	}
	for _, text := range vary {
		axis, err := parseAxis(text)
		if err != nil {
			return Grid{}, fmt.Errorf("--vary %q %w", text, err)
		}
		g.Axes = append(g.Axes, axis)
		paths = append(paths, axis.Path)
	}

	seen := map[string]bool{}
	for _, path := range paths {
		if seen[canonical(path)] {
			return Grid{}, fmt.Errorf("%s is given twice; keep one, and to try several values write --vary %[1]s=A,B", path)
		}
		seen[canonical(path)] = true
	}
	return g, nil
}

// rows returns the scenario under every combination, with the first axis changing slowest.
// It checks them all, so that a mistake in the last does not come out after the others have run.
func (g Grid) rows(ctx context.Context, s *fixtures.Scenario, seeds int) ([]*gridRow, error) {
	if err := g.checkSize(len(s.Tasks), seeds); err != nil {
		return nil, err
	}
	var rows []*gridRow
	for _, varied := range g.combinations() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		settings := slices.Concat(g.Fixed, varied)
		changed, err := s.With(settings...)
		if err != nil {
			return nil, g.suggestVary(s, err)
		}
		rows = append(rows, &gridRow{Varied: varied, Scenario: changed, PriceOnly: priceOnly(s, changed, settings)})
	}
	return rows, nil
}

// suggestVary adds to the error if --set was given a list that its key does not take.
func (g Grid) suggestVary(s *fixtures.Scenario, err error) error {
	for _, setting := range g.Fixed {
		values, _ := splitList(setting.Value) // what does not split is no list
		if len(values) < 2 {
			continue
		}
		if _, refusal := s.With(setting); refusal != nil {
			return fmt.Errorf("%w\n--set takes one value; to try several, write --vary %v", err, setting)
		}
	}
	return err
}

func (g Grid) checkSize(tasks, seeds int) error {
	rows := 1
	for _, axis := range g.Axes {
		rows *= len(axis.Values)
		if rows > MaxRows { // checked at each step, so that it cannot overflow
			return fmt.Errorf("--vary makes more than the limit of %d rows; vary fewer keys or values", MaxRows)
		}
	}
	switch {
	case seeds < 1 || seeds > MaxSeeds:
		return fmt.Errorf("--seeds is %d; use from 1 to %d", seeds, MaxSeeds)
	case rows*seeds > maxRuns:
		return fmt.Errorf("%d rows of %d seeds are over the limit of %d runs; use fewer of either", rows, seeds, maxRuns)
	case rows*tasks > maxRowTasks:
		return fmt.Errorf("%d rows of %d tasks are over the limit of %d tasks; vary fewer keys or values", rows, tasks, maxRowTasks)
	}
	return nil
}

func (g Grid) combinations() [][]fixtures.Setting {
	combinations := [][]fixtures.Setting{nil}
	for _, axis := range g.Axes {
		var longer [][]fixtures.Setting
		for _, earlier := range combinations {
			for _, value := range axis.Values {
				longer = append(longer, append(slices.Clone(earlier), fixtures.Setting{Path: axis.Path, Value: value}))
			}
		}
		combinations = longer
	}
	return combinations
}

// loadAxis returns the index of the axis that varies the load, or -1.
func (g Grid) loadAxis() int {
	return slices.IndexFunc(g.Axes, func(a gridAxis) bool { return isLoad(a.Path) })
}

func isLoad(path string) bool { return canonical(path) == "arrivals.rate" }

// withoutLoad returns the settings that the row varies, but for its load.
func withoutLoad(r *gridRow) []fixtures.Setting {
	return slices.DeleteFunc(slices.Clone(r.Varied), func(s fixtures.Setting) bool { return isLoad(s.Path) })
}

var ignoredInKeys = regexp.MustCompile(`[-_]`)

// canonical spells a path's keys one way, as a file may spell them in several. It leaves alone
// what may be a name of the user's.
func canonical(path string) string {
	parts := strings.Split(path, ".")
	for _, i := range []int{0, len(parts) - 1} {
		parts[i] = ignoredInKeys.ReplaceAllString(strings.ToLower(parts[i]), "")
	}
	return strings.Join(parts, ".")
}

// hasOwnDelay reports whether the task's time is its own, and not its model's.
func hasOwnDelay(t *fixtures.Task) bool { return !t.Delay.IsZero() }

// priceOnly returns the settings that give a task another model while it keeps the delay in its file.
func priceOnly(before, after *fixtures.Scenario, settings []fixtures.Setting) (found []fixtures.Setting) {
	for _, setting := range settings {
		for i := range min(len(before.Tasks), len(after.Tasks)) {
			old := &before.Tasks[i]
			task := &after.Tasks[i]
			if task.Model != old.Model && keepsDelay(old, task) && setsModel(setting, old) {
				found = append(found, setting)
				break
			}
		}
	}
	return found
}

func keepsDelay(old, task *fixtures.Task) bool {
	return hasOwnDelay(task) && reflect.DeepEqual(task.Delay, old.Delay)
}

func setsModel(s fixtures.Setting, t *fixtures.Task) bool {
	owner, isModel := strings.CutSuffix(canonical(s.Path), ".model")
	if !isModel {
		return false
	}
	switch owner {
	case "tasks.*", "agents.*", "tasks." + t.Name, "agents." + t.AgentName():
		return true
	}
	return false
}
