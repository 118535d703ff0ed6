// Package otelflow reports flowcore's runs to OpenTelemetry, as spans and metrics by
// the GenAI conventions, with what each attempt cost and earned.
//
// An attempt is an invoke_agent span under the span in its run's context. Each call to
// a model is a span under that. Only the spans of calls have tokens, so adding them up
// counts none twice, and "flowbench import" makes the same bill of them.
//
// Nothing that is reported holds a prompt, an answer or the text of an error.
//
// Spans start and end with their run locked. Export them through a batching processor,
// or the run waits for every export.
//
// docs/service.md lists the spans, their attributes and the metrics.
package otelflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

const scope = "github.com/flowbench/flowbench/flowcore/otelflow"

// An Option adjusts [Instrument].
type Option func(*settings)

type settings struct {
	tracerProvider trace.TracerProvider
	meterProvider  metric.MeterProvider
	metricLabels   []string
}

// WithTracerProvider sends the spans to provider. The default, and nil, is the global one.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(s *settings) { s.tracerProvider = provider }
}

// WithMeterProvider sends the metrics to provider. The default, and nil, is the global one.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(s *settings) { s.meterProvider = provider }
}

// WithMetricLabels splits the metrics by the ledger's labels with these keys, such as
// [ledger.Tenant] or [ledger.Task]. Each label makes new time series, so name only keys
// that have few. Spans have all labels anyway.
func WithMetricLabels(keys ...string) Option {
	return func(s *settings) { s.metricLabels = append(s.metricLabels, keys...) }
}

// Instrument returns config with a Tracer and an observer added. The hooks that it
// has already go on working. Any number of runs may share the result, but do not
// instrument it again: everything would be reported twice.
//
// If the meter provider refuses an instrument, it returns config as it was and the error.
func Instrument(config flowcore.Config, options ...Option) (flowcore.Config, error) {
	var s settings
	for _, option := range options {
		option(&s)
	}
	tracers := cmp.Or(s.tracerProvider, otel.GetTracerProvider())
	meters := cmp.Or(s.meterProvider, otel.GetMeterProvider())
	tracer := tracers.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))
	meter := meters.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))

	m, err := newMetrics(meter, s.metricLabels)
	if err != nil {
		return config, fmt.Errorf("otelflow: %w", err)
	}
	r := &reporter{tracer: tracer, metrics: m}
	config.Tracer = chain(config.Tracer, r.begin)
	// The caller's slice may have room, which another Config could be using.
	config.Observers = append(slices.Clip(config.Observers), m.observe)
	return config, nil
}

// chain nests inner in outer, so that a panic of outer leaves no span of inner open.
func chain(outer, inner flowcore.Tracer) flowcore.Tracer {
	if outer == nil {
		return inner
	}
	return func(ctx context.Context, begun ledger.Entry) (context.Context, func(ledger.Entry, error)) {
		outerCtx, endOuter := outer(ctx, begun)
		innerCtx, endInner := inner(cmp.Or(outerCtx, ctx), begun)
		return innerCtx, func(settled ledger.Entry, err error) {
			endInner(settled, err)
			if endOuter != nil {
				endOuter(settled, err)
			}
		}
	}
}
