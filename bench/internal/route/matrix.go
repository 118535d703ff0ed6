package route

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// maxPairs bounds the trials times the models, and so the memory.
const maxPairs = 20_000_000

// A matrix has each model's result on each trial. Both are sorted,
// so the order of a file's rows leaves no trace.
type matrix struct {
	models     []model
	modelNames []string
	trials     []trial
	all        set
	tasks      int // the number of different ones

	matchedBy []string // the columns that tell the trials of a task apart
	emptyRows int      // the rows whose success or cost is empty
	repeated  int      // the trials that are not a first one
}

// A model is one model's results, by trial.
type model struct {
	name             string
	recorded, solved set
	cost             []ledger.Money
	rows             []*outcome // nil where the table has none
	selected         *selection // nil unless its rows look selected
}

// A trial is one occasion of a task. Most tables have one for each task.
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

// newMatrix matches the rows of different models by their task, and by their values in the columns.
func newMatrix(table *Table, columns []keyColumn) (*matrix, error) {
	m := &matrix{modelNames: slices.Sorted(maps.Keys(table.models))}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c keyColumn) bool {
		return c.name == taskColumn || followsModel(table, c)
	})
	for _, column := range columns {
		m.matchedBy = append(m.matchedBy, column.name)
	}
	keys := trialKeys(table, columns)
	trialAt := m.listTrials(keys)

	n := len(m.trials)
	if n*len(m.modelNames) > maxPairs {
		return nil, fmt.Errorf("%s has %d tasks and %d models, which is over %d pairs; keep fewer of either",
			table.name, n, len(m.modelNames), maxPairs)
	}
	for _, name := range m.modelNames {
		m.models = append(m.models, model{
			name:     name,
			recorded: newSet(n),
			solved:   newSet(n),
			cost:     make([]ledger.Money, n),
			rows:     make([]*outcome, n),
		})
	}
	for i, key := range keys {
		m.record(trialAt[key], &table.rows[i])
	}
	for i := range m.models {
		m.models[i].selected = m.findSelection(&m.models[i], m.all)
	}
	return m, nil
}

// followsModel reports whether each model has one value in the column, as with its vendor.
// Matching by such a column would only keep the models apart.
func followsModel(table *Table, column keyColumn) bool {
	values := map[string]string{}
	for i := range table.rows {
		row := &table.rows[i]
		earlier, seen := values[row.model]
		if seen && earlier != column.value(row) {
			return false
		}
		values[row.model] = column.value(row)
	}
	return true
}

// trialKeys returns each row's trial. The k-th row of a pair belongs to the k-th trial of its task.
func trialKeys(table *Table, columns []keyColumn) []trialKey {
	type pair struct{ task, labels, model string }
	seen := make(map[pair]int, len(table.rows))
	keys := make([]trialKey, len(table.rows))
	for i := range table.rows {
		row := &table.rows[i]
		p := pair{task: row.task, labels: row.key(columns), model: row.model}
		keys[i] = trialKey{task: p.task, labels: p.labels, repeat: seen[p]}
		seen[p]++
	}
	return keys
}

// listTrials returns the place that it has given to each key.
func (m *matrix) listTrials(keys []trialKey) map[trialKey]int {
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

func (m *matrix) record(trial int, row *outcome) {
	if !row.recorded {
		m.emptyRows++
		return
	}
	at, _ := slices.BinarySearch(m.modelNames, row.model)
	results := &m.models[at]
	results.rows[trial] = row
	results.recorded.add(trial)
	results.cost[trial] = row.cost
	if row.success {
		results.solved.add(trial)
	}
}

// names returns those of the models at these places.
func (m *matrix) names(order []int) (names []string) {
	for _, at := range order {
		names = append(names, m.modelNames[at])
	}
	return names
}

func (m *model) costOf(trials set) (sum ledger.Money) {
	for trial := range trials.members() {
		sum += m.cost[trial]
	}
	return sum
}

// A set holds trials, a bit for each. Sets that meet in an operation have the same length.
type set []uint64

func newSet(size int) set { return make(set, (size+63)/64) }

func (s set) add(i int) { s[i/64] |= 1 << (i % 64) }

func (s set) has(i int) bool { return s[i/64]&(1<<(i%64)) != 0 }

// intersect makes s what is in both a and b. It may be one of them.
func (s set) intersect(a, b set) {
	for i := range s {
		s[i] = a[i] & b[i]
	}
}

// subtract makes s what is in a and not in b. It may be one of them.
func (s set) subtract(a, b set) {
	for i := range s {
		s[i] = a[i] &^ b[i]
	}
}

// and returns a new set of what is in both.
func (s set) and(other set) set {
	both := make(set, len(s))
	both.intersect(s, other)
	return both
}

func (s set) count() int { return s.shared(s) }

// shared counts what is in both sets.
func (s set) shared(other set) (n int) {
	for i, word := range s {
		n += bits.OnesCount64(word & other[i])
	}
	return n
}

func (s set) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
