package otelflow_test

import (
	"bytes"
	"context"
	"maps"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/trace"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A bill is the part of the totals that must survive the trip.
type bill struct {
	Cost  ledger.Money
	Usage ledger.Usage
	Value int64
}

// billsOf leaves out the agents that have nothing.
func billsOf(byAgent map[string]ledger.Totals) map[string]bill {
	bills := map[string]bill{}
	for agent, totals := range byAgent {
		bills[agent] = bill{totals.Cost, totals.Usage, totals.Value}
	}
	maps.DeleteFunc(bills, func(_ string, b bill) bool { return b == bill{} })
	return bills
}

// replay imports what was exported, and simulates it as read from its file.
func (r *rig) replay(rates ledger.Rates) *fixtures.Plan {
	var options trace.Options
	if bytes.Contains(r.exported.Bytes(), []byte(`"flowbench.value"`)) {
		options.ValueAttribute = "flowbench.value"
	}
	imported, account, err := trace.Import("spans.json", bytes.NewReader(r.exported.Bytes()), options)
	require.NoError(r, err)
	require.Empty(r, account.Unexplained)
	require.GreaterOrEqual(r, account.Other, 0)
	require.LessOrEqual(r, int64(account.Unmetered), r.book.Totals().Unmetered, "a refusal's usage is known")
	scenario, err := fixtures.Parse("scenario.yaml", bytes.NewReader(imported.YAML()))
	require.NoError(r, err)
	scenario.Rates = rates
	plan, err := scenario.Plan()
	require.NoError(r, err)
	return plan
}

func (r *rig) checkImport() {
	plan := r.replay(rates)
	byAgent := map[string]ledger.Totals{}
	for _, attempt := range plan.IdealAttempts() {
		totals := byAgent[attempt.Agent]
		totals.Add(&attempt)
		byAgent[attempt.Agent] = totals
	}
	require.Equal(r, billsOf(r.book.By(ledger.Agent)), billsOf(byAgent))

	totals := r.book.Totals()
	coverage := plan.Scenario.Coverage()
	require.Equal(r, totals.Cost, plan.Ideal.Totals.Cost)
	require.EqualValues(r, totals.Estimated, coverage.EstimatedTasks)
	for _, entry := range r.book.AppendEntries(nil) {
		if entry.Call && !entry.Metered && !entry.Unstarted {
			require.Positive(r, coverage.UnmeteredTasks, "the bill is a lower bound")
		}
	}
	if totals.Unmetered == 0 {
		require.Zero(r, coverage.UnmeteredTasks)
	}
}

// checkSums adds up spans and metrics as a backend would, knowing nothing of their structure.
func (r *rig) checkSums() {
	totals := r.book.Totals()
	sums := map[attribute.Key]int64{}
	for _, span := range r.recorder.Ended() {
		for _, pair := range span.Attributes() {
			sums[pair.Key] += pair.Value.AsInt64()
		}
	}
	require.Len(r, r.recorder.Started(), len(r.recorder.Ended()))
	require.EqualValues(r, totals.Cost, sums["flowbench.cost_nanousd"])
	require.Equal(r, totals.Value, sums["flowbench.value"])
	require.Equal(r, totals.Usage, ledger.Usage{
		Tokens:           sums["flowbench.usage.tokens"],
		Messages:         sums["flowbench.usage.messages"],
		InputTokens:      sums["gen_ai.usage.input_tokens"],
		OutputTokens:     sums["gen_ai.usage.output_tokens"],
		CacheReadTokens:  sums["gen_ai.usage.cache_read.input_tokens"],
		CacheWriteTokens: sums["gen_ai.usage.cache_write.input_tokens"],
	})

	for agent, want := range r.book.By(ledger.Agent) {
		require.EqualValues(r, want.Cost, r.sumBy("flowbench.cost", "gen_ai.agent.name")[agent])
		require.Equal(r, want.Value, r.sumBy("flowbench.value", "gen_ai.agent.name")[agent])
		require.Equal(r, want.Usage.TotalTokens(), r.sumBy("gen_ai.client.token.usage", "gen_ai.agent.name")[agent])
	}
	outcomes := r.sumBy("flowbench.attempts", "flowbench.outcome")
	require.Equal(r, totals.Attempts, outcomes["completed"]+outcomes["failed"]+outcomes["cancelled"])
	for _, name := range []string{"flowbench.attempts.queued", "flowbench.attempts.in_flight"} {
		for stage, left := range r.sumBy(name, "flowbench.stage") {
			require.Zero(r, left, "%s at %s", name, stage)
		}
	}
}

func (r *rig) checkRoundTrip() {
	require.NoError(r, r.book.Err())
	r.checkSums()
	r.checkImport()
	require.NotContains(r, r.exported.String(), "private")
}

func TestTheImportGivesTheLedgersBill(t *testing.T) {
	for name, workload := range workloads {
		t.Run(name, func(t *testing.T) {
			withRig(t, ledger.New(rates), func(r *rig) {
				workload(r)
				require.Positive(r, r.book.Spent())
				r.checkRoundTrip()
			})
		})
	}
}

func TestTheImportGivesTheBillOfConcurrentRuns(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		var runs sync.WaitGroup
		for _, workload := range workloads {
			runs.Go(func() { workload(r) })
		}
		runs.Wait()
		r.checkRoundTrip()
	})
}

func TestTheImportGivesTheBillOfRandomRuns(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			withRig(t, ledger.New(rates), func(r *rig) {
				r.runStage(randomStage(r, seed, 0), 4)
				r.checkRoundTrip()
			})
		})
	}
}

// docs/service.md lists these as limits.
func TestFeesDoNotSurviveTheTrip(t *testing.T) {
	withFees := rates
	withFees.PerAttempt = 1000
	withFees.Push = 1
	withRig(t, ledger.New(withFees), func(r *rig) {
		workloads["a charge and its fallbacks"](r) // 2 attempts, which become 6 tasks
		totals := r.book.Totals()
		require.EqualValues(r, totals.Cost-totals.Fees, r.sumBy("flowbench.cost", "")[""])
		require.Equal(r, totals.Cost-2*1001, r.replay(rates).Ideal.Totals.Cost)
		require.Equal(r, totals.Cost+4*1001, r.replay(withFees).Ideal.Totals.Cost)
	})
}

func TestTheReplayTakesAsLongAsTheWork(t *testing.T) {
	fallback := func(r *rig) {
		r.runStage(stage{Name: "a", Job: earning(5, func(j flowcore.Job) error {
			for range 3 {
				_ = j.Delay(time.Second)
				j.ChargeModel("large", tokens(101, 11))
			}
			return nil
		})}, 1)
	}
	for want, workload := range map[time.Duration]func(*rig){
		time.Second:     workloads["review"], // without the reviewer's hours
		3 * time.Second: fallback,
	} {
		withRig(t, ledger.New(rates), func(r *rig) {
			workload(r)
			require.Equal(r, want, r.replay(rates).Ideal.Time)
		})
	}
}

func TestCallsThatAnotherInstrumentorRecordsAreBilledOnce(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		// recorded makes a call under the span of a client library's instrumentor.
		recorded := func(j flowcore.Job, usage ledger.Usage, call func(context.Context)) {
			ctx, span := r.provider.Tracer("client").Start(j.Context(), "chat large")
			defer span.End()
			call(ctx)
			span.SetAttributes(attribute.String("gen_ai.operation.name", "chat"),
				attribute.String("gen_ai.request.model", "large"),
				attribute.Int64("gen_ai.usage.input_tokens", usage.InputTokens),
				attribute.Int64("gen_ai.usage.output_tokens", usage.OutputTokens))
		}
		usage := tokens(1000, 1000)
		r.runStage(stage{Name: "by hand", Describe: estimate("large", usage), Job: earning(5, func(j flowcore.Job) error {
			for range 2 {
				recorded(j, usage, func(context.Context) { time.Sleep(time.Second) })
				j.Charge(usage)
			}
			return nil
		})}, 2)
		r.runStage(stage{Name: "metered", Job: earning(5, func(j flowcore.Job) error {
			recorded(j, usage, func(ctx context.Context) { _ = r.call(ctx, "openai.chat", "large", ledger.Reply{Usage: usage}) })
			return nil
		})}, 2)
		totals := r.replay(rates).Ideal.Totals
		require.Equal(r, r.book.Totals().Usage, totals.Usage)
		require.Equal(r, r.book.Totals().Value, totals.Value)
	})
}

func TestTheImportMarksWhatOnlyTheLedgerCanPrice(t *testing.T) {
	priced := rates.Models["small"]
	priced.CacheWrite1h, priced.PerSearch = ledger.Dollar, ledger.Cent
	full := ledger.Rates{
		Models: map[string]ledger.ModelRates{"small": priced},
		Tiers:  map[string][]ledger.Tier{"small": {{Service: "fast", ModelRates: priced}}},
	}
	for name, reply := range map[string]ledger.Reply{
		"hour":    {Usage: ledger.Usage{InputTokens: 9, CacheWriteTokens: 9, CacheWrite1hTokens: 9}},
		"search":  {Usage: ledger.Usage{InputTokens: 9, Searches: 1}},
		"service": {Usage: tokens(9, 1), ServiceTier: "fast"},
		"stated":  {Usage: tokens(9, 1), Stated: true, Cost: ledger.Cent},
	} {
		withRig(t, ledger.New(full), func(r *rig) {
			r.runStage(stage{Name: "a", Job: earning(0, func(j flowcore.Job) error {
				return r.call(j.Context(), "anthropic.messages", "small", reply)
			})}, 1)
			require.Zero(r, r.book.Totals().Unpriced, name)
			require.NotZero(r, r.replay(rates).Scenario.Coverage().EstimatedTasks, name)
		})
	}
}
