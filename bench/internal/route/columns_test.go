package route

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

func readMapped(text string, pairs ...string) (*Table, error) {
	mapping, err := ParseMapping(pairs)
	if err != nil {
		return nil, err
	}
	return Read("t.csv", strings.NewReader(text), mapping)
}

func TestMappedColumnsAreRead(t *testing.T) {
	table, err := readMapped("Case;Model;Agent;OK;Cost, USD;took\nx;gpt;a;yes;0,5;2\n", "task=case", "Model=AGENT", "success=ok", "cost=Cost, USD", "seconds=took")
	require.NoError(t, err)
	want := outcome{task: "x", model: "a", recorded: true, success: true, cost: 50 * ledger.Cent, timed: true, seconds: 2, labels: []string{"gpt"}}
	require.Equal(t, []outcome{want}, table.rows)

	columns, err := table.selectColumns([]string{"Agent", "model", "original_model"})
	require.NoError(t, err)
	require.Len(t, columns, 2, "a mapped column has two names")
	require.Equal(t, "a", columns[0].value(&want))
	require.Equal(t, "gpt", columns[1].value(&want))
}

func TestTwoColumnsCanChangePlaces(t *testing.T) {
	table, err := readMapped(header+"x,a,1,1\n", "task=model", "model=task")
	require.NoError(t, err)
	require.Equal(t, [2]string{"a", "x"}, [2]string{table.rows[0].task, table.rows[0].model})
}

func TestAHeaderThatIsANearMissGetsItsFlag(t *testing.T) {
	for text, want := range map[string]string{
		"instance_id,llm,resolved,cost_per_step,all_costs_usd": "--column task=instance_id,model=llm,success=resolved,cost=all_costs_usd",
		"Task ID\tModel name\tPassed\tSpend":                   "--column 'task=task id,model=model name,success=passed,cost=spend'",
		"task,model,success_rate,cost_cents":                   "--column success=NAME,cost=NAME",
	} {
		_, err := read(text)
		require.ErrorContains(t, err, want)
	}
}

func TestBadMappingsSayWhy(t *testing.T) {
	for pairs, want := range map[string]string{
		"task":           "as in task=task_id",
		"run=task":       "the meaning comes first",
		"task=a task=b":  `both "a" and "b"`,
		"task=a model=a": "two meanings",
		"seconds=tok":    `no column "tok", which --column gives as the seconds; did you mean "took"?`,
		"task=model":     `no column "model"`,
	} {
		_, err := readMapped("took,"+header+"1,x,a,1,1\n", strings.Fields(pairs)...)
		require.ErrorContains(t, err, want)
	}
}
