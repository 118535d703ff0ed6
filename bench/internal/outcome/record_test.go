package outcome

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// recordOf returns a run of two workflows that take a second and earn that value. Each agent makes one call in each.
func recordOf(t *testing.T, without string, value int64, agents ...string) *Record {
	t.Helper()
	r := &Record{Without: without, Scenario: &fixtures.Scenario{}}
	r.Scenario.Rates.Per1KTokens = ledger.Dollar
	for n := range 2 {
		r.Workflows = append(r.Workflows, Workflow{Ended: time.Second, Value: value})
		for _, agent := range agents {
			r.Calls = append(r.Calls, provider.Call{Arrival: n, Agent: agent, Model: "m", Status: http.StatusOK, Cost: ledger.Dollar})
			r.Bill.Calls++
			r.Bill.Cost += ledger.Dollar
		}
	}
	require.NoError(t, r.Check())
	return r
}

func TestARecordNeedsNoBenchmark(t *testing.T) {
	r := recordOf(t, "", 5, "worker")
	require.Equal(t, "Simulated: 2 workflows, 0 failed, p95 1 s, 2 calls, cost $2.00, value 10.", r.Summary())
	require.Subset(t, r.Scope().Metrics(r.Figures()), map[string]float64{samples.WorkflowP95: 1e9, samples.Calls: 2, samples.CostPerUseful: 1e9})
	require.Empty(t, r.Details("load.yaml").Warnings)

	r.Escapes.Blocked = Connections{Count: 1, Address: "provider.invalid"}
	require.Contains(t, r.Summary(), "cost at least $2.00")
	require.Contains(t, r.Details("load.yaml").Warnings[0], "stopped from reaching the real provider.invalid")
}

func TestSeveralIdleAgentsAreNamedWithTheirCosts(t *testing.T) {
	var d doc.Doc
	AblateProgram(recordOf(t, "", 5, "worker", "cheer", "thanks"), []*Record{
		recordOf(t, "worker", 0, "cheer", "thanks"),
		recordOf(t, "cheer", 5, "worker", "thanks"),
		recordOf(t, "thanks", 5, "worker", "cheer"),
	}).Write(&d)
	require.Regexp(t, `worker +valuable +10 +0 `, d.Text())
	require.Contains(t, d.Text(), "without any one of them: cheer, thanks.\ncheer adds no value, and $2.00 to the bill (33% of it).\n")
}
