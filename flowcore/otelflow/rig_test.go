package otelflow_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/otelflow"
	"github.com/flowbench/flowbench/ledger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The prices are odd, so that calls that were added up or split would round differently.
var rates = ledger.Rates{
	Per1KTokens: 1_234_567,
	PerMessage:  70_001,
	Models: map[string]ledger.ModelRates{
		"small": {Input: 150_000_333, Output: 600_000_777, CacheRead: 15_000_111, CacheWrite: 187_500_999},
		"large": {Input: 3_000_000_333, Output: 15_000_000_777, CacheRead: 300_000_111, CacheWrite: 3_750_000_999},
	},
	Tiers: map[string][]ledger.Tier{
		"large": {{Above: 5000, ModelRates: ledger.ModelRates{Input: 6_000_000_000, Output: 22_500_000_000}}},
	},
}

var errProvider = errors.New(`bad request: "a private prompt"`)

type (
	stage = flowcore.Stage[int, int]
	job   = func(flowcore.Job, int) (int, error)
)

// A rig is an instrumented Config, with the real SDK behind it.
type rig struct {
	*testing.T
	config   flowcore.Config
	book     *ledger.Ledger
	provider *sdktrace.TracerProvider
	recorder *tracetest.SpanRecorder
	exported bytes.Buffer
	reader   *sdkmetric.ManualReader
}

// withRig runs a test in virtual time. book may be nil.
func withRig(t *testing.T, book *ledger.Ledger, test func(*rig), options ...otelflow.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, book: book, recorder: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
		exporter, err := stdouttrace.New(stdouttrace.WithWriter(&r.exported))
		require.NoError(t, err)
		r.provider = sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter), sdktrace.WithSpanProcessor(r.recorder))
		providers := []otelflow.Option{
			otelflow.WithTracerProvider(r.provider),
			otelflow.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader))),
		}
		r.config, err = otelflow.Instrument(flowcore.Config{Ledger: book}, append(providers, options...)...)
		require.NoError(t, err)
		test(r)
	})
}

// run sends packets numbered from 0 through a flow, under a caller's span. They may fail.
func (r *rig) run(ctx context.Context, flow flowcore.Flow[int, int], packets int) {
	ctx, span := r.provider.Tracer("caller").Start(ctx, "request")
	defer span.End()
	values := make([]int, packets)
	for i := range values {
		values[i] = i
	}
	_, _ = flow.Map(ctx, r.config, values)
}

func (r *rig) runStage(s stage, packets int) { r.run(r.Context(), flowcore.New(s), packets) }

// call does what the meter does for a request that takes a second.
func (r *rig) call(ctx context.Context, api, model string, reply ledger.Reply) error {
	end, err := r.book.Begin(ledger.WithLabel(ctx, "api", api), ledger.Call{Model: model, Most: tokens(9000, 900)})
	if err != nil {
		return err
	}
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		reply = ledger.Reply{Unmetered: true, Err: ctx.Err()}
	}
	end(reply)
	return reply.Err
}

func (r *rig) chat(j flowcore.Job, usage ledger.Usage) error {
	return r.call(j.Context(), "openai.chat", "large", ledger.Reply{Usage: usage})
}

func tokens(input, output int64) ledger.Usage {
	return ledger.Usage{InputTokens: input, OutputTokens: output}
}

func estimate(model string, usage ledger.Usage) func(int, int, *flowcore.Spec) {
	return func(_, _ int, spec *flowcore.Spec) {
		spec.Model = model
		spec.Estimate = usage
	}
}

// span returns the only one with that name.
func (r *rig) span(name string) sdktrace.ReadOnlySpan {
	r.Helper()
	var found []sdktrace.ReadOnlySpan
	for _, span := range r.recorder.Ended() {
		if span.Name() == name {
			found = append(found, span)
		}
	}
	require.Len(r, found, 1, name)
	return found[0]
}

func texts(pairs []attribute.KeyValue) map[string]string {
	all := map[string]string{}
	for _, pair := range pairs {
		all[string(pair.Key)] = pair.Value.String()
	}
	return all
}

// metric returns nil if nothing has been measured under that name.
func (r *rig) metric(name string) metricdata.Aggregation {
	var data metricdata.ResourceMetrics
	require.NoError(r, r.reader.Collect(r.Context(), &data))
	for _, scope := range data.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name == name {
				return m.Data
			}
		}
	}
	return nil
}

// sumBy adds up a metric of whole numbers by one attribute.
func (r *rig) sumBy(name string, key attribute.Key) map[string]int64 {
	sums := map[string]int64{}
	add := func(set attribute.Set, amount int64) { sums[texts(set.ToSlice())[string(key)]] += amount }
	switch data := r.metric(name).(type) {
	case metricdata.Sum[int64]:
		for _, point := range data.DataPoints {
			add(point.Attributes, point.Value)
		}
	case metricdata.Histogram[int64]:
		for _, point := range data.DataPoints {
			add(point.Attributes, point.Sum)
		}
	}
	return sums
}
