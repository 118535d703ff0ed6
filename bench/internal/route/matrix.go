// Package cascade replays recorded outcomes under policies. A policy tries its models in order
// until a checker accepts an answer.
//
// A try that was not recorded is never taken to be free or to have failed. A policy that needs
// one is estimated step by step, as in a survival analysis: the trials that reach a step and have
// its model recorded stand for all that reach it.
package route

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// MaxPairs bounds the trials times the models, and so the memory.
const MaxPairs = 20_000_000

// A Matrix has each model's result on each trial. A trial is one occasion of a task, and most
// tables have one for each. Both are sorted, so the order of a file's rows leaves no trace.
type Matrix struct {
	models []model
	trials []trial
	all    set
	tasks  int // the number of different ones

	matchedBy []string
	emptyRows int // the rows whose success or cost is empty
	repeated  int // the trials that are not a first one
}

type model struct {
	name             string
	recorded, solved set
	cost             []ledger.Money
	rows             []*Row     // nil where the table has none
	selected         *Selection // nil unless its rows look selected
}

type trial struct {
	trialKey
	taskNumber int
}

type trialKey struct {
	task   string
	labels string // the values of the columns that rows are matched by
	repeat int
}

func compareKeys(a, b trialKey) int {
	return cmp.Or(cmp.Compare(a.task, b.task), cmp.Compare(a.labels, b.labels), cmp.Compare(a.repeat, b.repeat))
}

// NewMatrix matches the rows of different models by their task, and by their values in the columns.
func NewMatrix(table *Table, columns []Column) (*Matrix, error) {
	m := &Matrix{}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c Column) bool {
		return c.Name == TaskColumn || followsModel(table, c)
	})
	for _, column := range columns {
		m.matchedBy = append(m.matchedBy, column.Name)
	}
	keys := trialKeys(table, columns)
	trialAt := m.listTrials(keys)

	byModel := map[string][]int{}
	for i, row := range table.Rows {
		byModel[row.Model] = append(byModel[row.Model], i)
		if !row.Recorded {
			m.emptyRows++
		}
	}
	if len(byModel)*len(m.trials) > MaxPairs {
		return nil, fmt.Errorf("%s has %d tasks and %d models, which is over %d pairs; keep fewer of either",
			table.Name, len(m.trials), len(byModel), MaxPairs)
	}
	for _, name := range slices.Sorted(maps.Keys(byModel)) {
		results := newModel(name, len(m.trials))
		for _, i := range byModel[name] {
			results.record(trialAt[keys[i]], &table.Rows[i])
		}
		m.models = append(m.models, results)
	}
	for i := range m.models {
		m.models[i].selected = m.selection(&m.models[i], m.all)
	}
	return m, nil
}

// followsModel reports whether each model has one value in the column, as with its vendor.
// Matching by such a column would only keep the models apart.
func followsModel(table *Table, column Column) bool {
	values := map[string]string{}
	for i := range table.Rows {
		row := &table.Rows[i]
		earlier, seen := values[row.Model]
		if seen && earlier != column.Value(row) {
			return false
		}
		values[row.Model] = column.Value(row)
	}
	return true
}

// trialKeys returns each row's trial. The k-th row of a pair belongs to the k-th trial of its task.
func trialKeys(table *Table, columns []Column) []trialKey {
	type pair struct{ task, labels, model string }
	seen := make(map[pair]int, len(table.Rows))
	keys := make([]trialKey, len(table.Rows))
	for i := range table.Rows {
		row := &table.Rows[i]
		p := pair{task: row.Task, model: row.Model}
		for _, column := range columns {
			p.labels += column.Value(row) + "\x00" // no cell holds a zero byte
		}
		keys[i] = trialKey{task: p.task, labels: p.labels, repeat: seen[p]}
		seen[p]++
	}
	return keys
}

// listTrials returns the place that it has given to each key.
func (m *Matrix) listTrials(keys []trialKey) map[trialKey]int {
	places := map[trialKey]int{}
	for _, key := range keys {
		places[key] = 0
	}
	m.all = newSet(len(places))
	for i, key := range slices.SortedFunc(maps.Keys(places), compareKeys) {
		if i == 0 || key.task != m.trials[i-1].task {
			m.tasks++
		}
		if key.repeat > 0 {
			m.repeated++
		}
		places[key] = i
		m.all.add(i)
		m.trials = append(m.trials, trial{trialKey: key, taskNumber: m.tasks - 1})
	}
	return places
}

func newModel(name string, trials int) model {
	return model{
		name:     name,
		recorded: newSet(trials),
		solved:   newSet(trials),
		cost:     make([]ledger.Money, trials),
		rows:     make([]*Row, trials),
	}
}

func (m *model) record(trial int, row *Row) {
	if !row.Recorded {
		return
	}
	m.rows[trial] = row
	m.recorded.add(trial)
	m.cost[trial] = row.Cost
	if row.Success {
		m.solved.add(trial)
	}
}

// names returns those of the models at these places.
func (m *Matrix) names(order []int) []string {
	names := make([]string, len(order))
	for i, at := range order {
		names[i] = m.models[at].name
	}
	return names
}

func (m *Matrix) modelNames() (names []string) {
	for _, model := range m.models {
		names = append(names, model.name)
	}
	return names
}

func (m *model) costOf(trials set) (sum ledger.Money) {
	for trial := range trials.members() {
		sum += m.cost[trial]
	}
	return sum
}
