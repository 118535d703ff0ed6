package otelflow_test

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/otelflow"
	"github.com/flowbench/flowbench/ledger"
)

func TestTheHistogramsFollowTheConventions(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		r.runStage(stage{Name: "a", Job: earning(5, func(j flowcore.Job) error {
			_ = j.Delay(time.Second)
			j.ChargeModel("small", tokens(1, 1)) // which has no duration
			return r.chat(j, tokens(100, 10))
		})}, 1)
		require.Equal(r, map[string]int64{"input": 101, "output": 11}, r.sumBy("gen_ai.client.token.usage", "gen_ai.token.type"))
		usage, _ := r.metric("gen_ai.client.token.usage").(metricdata.Histogram[int64])
		require.Equal(r, []float64{1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864},
			usage.DataPoints[0].Bounds)

		durations, _ := r.metric("gen_ai.client.operation.duration").(metricdata.Histogram[float64])
		seconds := map[string]float64{}
		for _, point := range durations.DataPoints {
			seconds[texts(point.Attributes.ToSlice())["gen_ai.operation.name"]] += point.Sum
		}
		require.Equal(r, map[string]float64{"chat": 1, "invoke_agent": 2}, seconds)
		require.Equal(r, []float64{0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92},
			durations.DataPoints[0].Bounds)
	})
}

func TestOnlyNamedLabelsMakeTimeSeries(t *testing.T) {
	tenants := stage{Name: "a", Job: earning(5, waiting(0)), Describe: func(in, _ int, spec *flowcore.Spec) {
		spec.Task = fmt.Sprint("task ", in)
		spec.Labels = map[string]string{ledger.Tenant: fmt.Sprint("tenant ", in%2)}
	}}
	series := func(r *rig) int {
		values, _ := r.metric("flowbench.value").(metricdata.Sum[int64])
		return len(values.DataPoints)
	}
	withRig(t, ledger.New(rates), func(r *rig) {
		r.runStage(tenants, 10)
		require.Equal(r, 1, series(r))
	})
	withRig(t, ledger.New(rates), func(r *rig) {
		r.runStage(tenants, 10)
		require.Equal(r, 2, series(r))
		require.Equal(r, map[string]int64{"tenant 0": 25, "tenant 1": 25}, r.sumBy("flowbench.value", "flowbench.label.tenant"))
	}, otelflow.WithMetricLabels(ledger.Tenant))
}

func TestQueuedAndInFlightAddUpOverRuns(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		shared := flowcore.NewLimiter(flowcore.Limits{InFlight: 4})
		var runs sync.WaitGroup
		for range 3 {
			runs.Go(func() { r.runStage(stage{Name: "a", Limiter: shared, Job: earning(5, waiting(time.Second))}, 3) })
		}
		for _, want := range []struct{ queued, inFlight int64 }{{5, 4}, {1, 4}, {0, 1}, {0, 0}} {
			synctest.Wait()
			require.Equal(r, map[string]int64{"a": want.queued}, r.sumBy("flowbench.attempts.queued", "flowbench.stage"))
			require.Equal(r, map[string]int64{"a": want.inFlight}, r.sumBy("flowbench.attempts.in_flight", "flowbench.stage"))
			time.Sleep(time.Second)
		}
		runs.Wait()
	})
}

func TestAttemptsThatACapOrABudgetStopsAreCounted(t *testing.T) {
	work := stage{Name: "a", Describe: small, Job: earning(5, waiting(time.Second))}
	withRig(t, ledger.New(rates), func(r *rig) {
		require.NoError(r, r.book.SetCaps(ledger.Cap{Limit: 1}))
		r.runStage(work, 3)
		require.Equal(r, map[string]int64{"cap": 3}, r.sumBy("flowbench.attempts", "error.type"))
		r.checkSums()
	})
	withRig(t, ledger.New(rates), func(r *rig) {
		r.config.Budget = 1
		r.runStage(work, 3)
		require.Equal(r, map[string]int64{"": 1, "budget": 2}, r.sumBy("flowbench.attempts", "error.type"))
		r.checkSums()
	})
}

func TestMetricsDoNotDependOnSampling(t *testing.T) {
	never := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample()))
	withRig(t, ledger.New(rates), func(r *rig) {
		workloads["a charge and its fallbacks"](r)
		require.EqualValues(r, r.book.Spent(), r.sumBy("flowbench.cost", "")[""])
		require.Equal(r, r.book.Totals().Usage.TotalTokens(), r.sumBy("gen_ai.client.token.usage", "")[""])
	}, otelflow.WithTracerProvider(never))
}
