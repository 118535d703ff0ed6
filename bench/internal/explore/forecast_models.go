package explore

import (
	"reflect"
	"strings"

	"github.com/flowbench/flowbench/fixtures"
)

// HasOwnDelay reports whether the task's time is its own, and not its model's.
func HasOwnDelay(t *fixtures.Task) bool { return !t.Delay.IsZero() }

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
	return HasOwnDelay(task) && reflect.DeepEqual(task.Delay, old.Delay)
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
