package attribute_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/measure/attribute"
	"github.com/flowbench/flowbench/bench/internal/measure/outcomes"
)

func split(t *testing.T, csv string, by ...string) *attribute.Split {
	t.Helper()
	table, err := outcomes.Read("t.csv", strings.NewReader("task,model,index,success,cost\n"+csv))
	require.NoError(t, err)
	columns, err := table.Select(by)
	require.NoError(t, err)
	s, err := attribute.By(table, columns)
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
	s := split(t, "x,a,new,1,2\ny,a,new,0,3\nz,a,new,,9\nx,a,,0,1\n", "model", "index")
	require.Len(t, s.Groups, 2)
	require.Equal(t, []string{"a", "new"}, s.Groups[1].Values)
	require.Equal(t, outcomes.Tally{Count: 2, Solved: 1, Cost: 5e9}, s.Groups[1].Tally)
	require.Nil(t, s.Cause())
}

func TestAModelIsNotBlamedForItsStaleIndex(t *testing.T) {
	table := tries(0.2, 0.8)
	require.True(t, split(t, table, "model").Effects[0].Clear(), "alone, the model looks guilty")
	s := split(t, table, "model", "index")
	require.Equal(t, "index", s.Cause().Column)
	require.False(t, s.Effects[0].Clear())
	require.Empty(t, s.Confounded)
}

func TestConfoundedColumnsExplainNothing(t *testing.T) {
	for _, by := range [][]string{{"model"}, {"model", "index"}} {
		s := split(t, tries(0, 1), by...)
		require.Equal(t, [][2]string{{"model", "index"}}, s.Confounded)
		require.Nil(t, s.Cause())
	}
}

func TestManyRowsOfOneTaskAreOneWitness(t *testing.T) {
	table := ""
	for task := range 12 {
		for model := range 30 {
			table += fmt.Sprintf("t%d,m%d,i%d,%t,1\n", task, model, task%2, task < 5)
		}
	}
	require.False(t, split(t, table, "index").Effects[0].Clear())
}
