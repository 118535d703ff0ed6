package explore

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/trace"
)

// twoHundredTraces imports traces that start 10 s apart. In each, plan is followed by write and, beside
// that and quicker, check. Plan takes 4 s. Write takes 2 s, but in every tenth trace 7 s, and in the first 92 s.
func twoHundredTraces(t *testing.T, o trace.Options) *fixtures.Scenario {
	t.Helper()
	var spans []string
	for n := range 200 {
		call := func(id int, agent string, start, seconds int) {
			began := time.Unix(1_700_000_000+int64(10*n+start), 0)
			ended := began.Add(time.Duration(seconds) * time.Second)
			spans = append(spans, fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[`+
				`{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},{"key":"gen_ai.agent.name","value":{"stringValue":%q}}]}`,
				n+1, id, began.UnixNano(), ended.UnixNano(), agent))
		}
		writing := 2
		if n == 0 {
			writing = 92
		} else if n%10 == 0 {
			writing = 7
		}
		call(1, "plan", 0, 4)
		call(2, "write", 4, writing)
		call(3, "check", 4, 1)
	}
	file := `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
	s, _, err := trace.Import("traces", strings.NewReader(file), o)
	require.NoError(t, err)
	return s
}

func TestCriticalSharesAreOverAllTraces(t *testing.T) {
	const (
		planning = 200 * 4.0
		writing  = 180*2 + 19*7 + 92.0
	)
	want := map[string]float64{"plan": planning / (planning + writing), "write": writing / (planning + writing), "check": 0}
	for _, keepStarts := range []bool{false, true} {
		s := twoHundredTraces(t, trace.Options{KeepStarts: keepStarts})
		run, err := Experiment{Engine: simulator{}, Scenario: s}.Run(t.Context())
		require.NoError(t, err)
		ablation, err := Experiment{Engine: simulator{}, Scenario: s}.Ablate(t.Context(), noProgress)
		require.NoError(t, err)
		require.Len(t, run.Agents, len(want))
		for i, agent := range run.Agents {
			require.InDelta(t, want[agent.Name], agent.CriticalShare, 1e-9, agent.Name)
			require.InDelta(t, want[agent.Name], ablation.Agents[i].CriticalShare, 1e-9, agent.Name)
		}
	}
}

func TestPercentilesAreByWorkflowAndInTheTracesOwnTime(t *testing.T) {
	const speed = 100
	s, err := twoHundredTraces(t, trace.Options{KeepStarts: true}).Faster(speed)
	require.NoError(t, err)

	experiment := Experiment{Engine: simulator{}, Scenario: s, Speed: speed}
	sweep, err := experiment.Sweep(t.Context(), []int{0}, noProgress)
	require.NoError(t, err)
	require.Equal(t, 6*time.Second, sweep.Limits[0].CopyMedian)
	require.Equal(t, 11*time.Second, sweep.Limits[0].CopyP95)

	run, err := experiment.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, sweep.Limits[0].Latency, run.Latency)
	require.Equal(t, run.Latency, run.IdealLatency)

	ablation, err := experiment.Ablate(t.Context(), noProgress)
	require.NoError(t, err)
	write := ablation.Agents[1]
	require.Equal(t, time.Second, *write.DeltaP50, "check is then the last to end")
	require.Equal(t, 6*time.Second, *write.DeltaP95)
}

func parse(t *testing.T, text string) *fixtures.Scenario {
	t.Helper()
	s, err := fixtures.Parse("test", strings.NewReader(text))
	require.NoError(t, err)
	return s
}

func TestDrawnWorkflowsAreBilledToTheirOwnAgents(t *testing.T) {
	s := parse(t, `
arrivals: {rate: 1/s, count: 50}
summary: {tokens: 1000}
tasks:
  - {name: a, workflow: long, tokens: 1}
  - {name: c, workflow: short, tokens: 100}
  - {name: b, workflow: long, tokens: 10, after: a}`)
	run, err := Experiment{Engine: simulator{}, Scenario: s}.Run(t.Context())
	require.NoError(t, err)
	for i, each := range []int64{1, 100, 10, 1000} {
		require.Positive(t, run.Agents[i].Attempts)
		require.Equal(t, each*run.Agents[i].Attempts, run.Agents[i].Tokens)
	}
	require.EqualValues(t, 50, run.Agents[0].Attempts+run.Agents[1].Attempts)
	require.True(t, run.Tasks[len(run.Tasks)-1].Summary)

	rest, err := s.Without("c")
	require.NoError(t, err)
	without, err := Experiment{Engine: simulator{}, Scenario: rest}.Run(t.Context())
	require.NoError(t, err)
	require.Equal(t, run.Agents[0].Attempts, without.Latency.Workflows, "the others do not get its share of the load")
}

func TestDefaultLimitsStopAtWhatArrivalsUse(t *testing.T) {
	limits, err := defaultLimits(parse(t, "{arrivals: {rate: 1/s, count: 1000, gaps: even}, tasks: [{name: a, delay: 5s}]}"))
	require.NoError(t, err)
	require.Equal(t, []int{1, 2, 4, 5}, limits)
}

func TestARealBatchOfWorkflowsHasALatency(t *testing.T) {
	runner, err := Named("flow-poll")
	require.NoError(t, err)
	s := parse(t, "tasks: [{name: a, workflow: a, delay: 2ms}, {name: b, workflow: b, fail: true}]")
	ablation, err := Experiment{Engine: runner, Scenario: s}.Ablate(t.Context(), noProgress)
	require.NoError(t, err)
	require.GreaterOrEqual(t, ablation.With.Latency.P50, 2*time.Millisecond)
	require.Nil(t, ablation.Agents[0].DeltaP50, "nothing succeeds without it")
	require.InDelta(t, -0.5, *ablation.Agents[1].DeltaSucceeded, 1e-9)
}
