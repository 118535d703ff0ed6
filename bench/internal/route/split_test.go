package route

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

func splitOf(t *testing.T, csv string, by ...string) *split {
	t.Helper()
	table, err := Read("t.csv", strings.NewReader("task,model,index,success,cost\n"+csv), nil)
	require.NoError(t, err)
	columns, err := table.selectColumns(by)
	require.NoError(t, err)
	s, err := splitBy(table, columns)
	require.NoError(t, err)
	return s
}

// tries has 400 rows for each of two models. Only a stale index makes a try fail more often.
func tries(staleForA, staleForB float64) string {
	random := rand.New(rand.NewPCG(1, 2))
	var table strings.Builder
	for task := range 400 {
		for model, stale := range []float64{staleForA, staleForB} {
			index := "current"
			share := 0.9
			if random.Float64() < stale {
				index = "stale"
				share = 0.4
			}
			fmt.Fprintf(&table, "t%d,%c,%s,%t,0.01\n", task, 'a'+model, index, random.Float64() < share)
		}
	}
	return table.String()
}

func TestGroupsAddUpTheRecordedRows(t *testing.T) {
	s := splitOf(t, "x,a,new,1,2\ny,a,new,0,3\nz,a,new,,9\nx,a,,0,1\n", "model", "index")
	require.Len(t, s.Groups, 2)
	require.Equal(t, map[string]string{"model": "a", "index": "new"}, s.Groups[1].Labels)
	require.Equal(t, 2, s.Groups[1].Rows)
	require.Equal(t, 1, s.Groups[1].Succeeded)
	require.EqualValues(t, 5e9, s.Groups[1].Cost)
	require.Nil(t, s.Cause)
}

func TestAModelIsNotBlamedForItsStaleIndex(t *testing.T) {
	table := tries(0.2, 0.8)
	require.Nil(t, splitOf(t, table, "model").Cause, "alone, the model only looks guilty")
	s := splitOf(t, table, "model", "index")
	require.Equal(t, "index", s.Cause.Key)
	require.Equal(t, []string{"model"}, s.Cause.Cleared)
	require.Empty(t, s.Confounded)
}

func TestConfoundedColumnsExplainNothing(t *testing.T) {
	for _, by := range [][]string{{"model"}, {"model", "index"}} {
		s := splitOf(t, tries(0, 1), by...)
		require.Equal(t, [][2]string{{"model", "index"}}, s.Confounded)
		require.Nil(t, s.Cause)
	}
}

// rowsOf gives each of 20 models a row for each of some tasks, of which the first few fail with every model.
func rowsOf(index string, tasks, failing int) string {
	var table strings.Builder
	for task := range tasks {
		for model := range 20 {
			fmt.Fprintf(&table, "%s%d,m%d,%s,%t,1\n", index, task, model, index, task >= failing)
		}
	}
	return table.String()
}

func TestManyRowsOfOneTaskCountAsOne(t *testing.T) {
	require.Nil(t, splitOf(t, rowsOf("stale", 8, 5)+rowsOf("current", 8, 1), "model", "index").Cause)
	require.Equal(t, "index", splitOf(t, rowsOf("stale", 40, 25)+rowsOf("current", 40, 5), "model", "index").Cause.Key,
		"nor do more models hide what enough tasks show")
}

func TestALabelWithFewTasksIsNotQuoted(t *testing.T) {
	table := rowsOf("stale", 40, 25) + rowsOf("current", 40, 2) + rowsOf("rare", 1, 0) + rowsOf("broken", 4, 4)
	cause := splitOf(t, table, "model", "index").Cause
	require.Equal(t, stats.Failures{Label: "stale", Tries: 800, Failures: 500}, cause.Worst)
	require.Equal(t, stats.Failures{Label: "current", Tries: 800, Failures: 40}, cause.Best)
}

func TestChanceIsSeldomTakenForACause(t *testing.T) {
	// Tasks are hard or easy, but no column matters. Each shape is the models, and the tries of each on a task.
	for _, shape := range [][2]int{{2, 1}, {6, 1}, {2, 3}} {
		named := 0
		for seed := range uint64(100) {
			random := rand.New(rand.NewPCG(seed, 0))
			var table strings.Builder
			for task := range 60 {
				share := []float64{0.05, 0.95, 0.95}[random.IntN(3)]
				for try := range shape[0] * shape[1] {
					fmt.Fprintf(&table, "t%d,m%d,i%d,%t,1\n", task, try%shape[0], task%2, random.Float64() < share)
				}
			}
			if splitOf(t, table.String(), "model", "index").Cause != nil {
				named++
			}
		}
		t.Log(shape, named)
		require.LessOrEqual(t, named, 4, "1% for each of the two keys, and a margin for chance")
	}
}
