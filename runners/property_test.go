package runners

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/scenariotest"
)

// The audit does most of the checking here: it holds the events and the bill to
// the rules, and both to the responder's log.
func TestEveryRunnerAgreesWithTheSimulator(t *testing.T) {
	responder, err := sockets.Start() // one for all the draws, since starting it takes longer than a run
	require.NoError(t, err)
	defer func() { require.NoError(t, responder.Close()) }()

	rapid.Check(t, func(t *rapid.T) {
		r := rapid.SampledFrom(All()).Draw(t, "runner")
		_, isFlow := r.(*flowRunner)
		scenario := scenariotest.Draw(t, scenariotest.Keys{Timing: rapid.Bool().Draw(t, "timing"), FlowOnly: isFlow})
		plan, err := scenario.Plan()
		require.NoError(t, err)
		session, err := open(responder, r, plan)
		require.NoError(t, err)
		defer func() { require.NoError(t, session.instance.close()) }()

		record, err := session.Run(context.Background())
		if err != nil {
			// rapid shows no message for a failure that it cannot repeat, such as one that turns on timing.
			fmt.Printf("%s: %v\n%s", r.Name(), err, scenario.YAML())
			t.Fatal(err)
		}
		events := record.Totals.Events
		require.Equal(t, events.Push, events.Complete+events.Error+events.Cancel)
		require.Equal(t, events.Pull, events.Async)
		require.Equal(t, events.Pull, events.Pop)
		if !plan.TimingDependent {
			require.NoError(t, audit.CheckIdeal(plan, record.Totals, record.Attempts))
		}
	})
}
