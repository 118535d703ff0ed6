package otelflow_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/otelflow"
	"github.com/flowbench/flowbench/ledger"
)

func TestTheConfigsOwnHooksGoOnWorking(t *testing.T) {
	type key struct{}
	withRig(t, ledger.New(rates), func(r *rig) {
		var events, ends int
		observers := make([]func(flowcore.Event), 1, 2)
		observers[0] = func(flowcore.Event) { events++ }
		tracer := func(ctx context.Context, begun ledger.Entry) (context.Context, func(ledger.Entry, error)) {
			if begun.Call {
				return nil, nil // which flowcore allows
			}
			return context.WithValue(ctx, key{}, "mine"), func(ledger.Entry, error) { ends++ }
		}
		var err error
		r.config, err = otelflow.Instrument(flowcore.Config{Ledger: r.book, Observers: observers, Tracer: tracer},
			otelflow.WithTracerProvider(r.provider))
		require.NoError(r, err)

		var seen string
		r.runStage(stage{Name: "a", Job: earning(5, func(j flowcore.Job) error {
			seen, _ = j.Context().Value(key{}).(string)
			return r.chat(j, tokens(1, 1))
		})}, 1)
		require.Equal(r, "mine", seen)
		require.Equal(r, 5, events)
		require.Equal(r, 1, ends)
		require.Equal(r, r.span("invoke_agent a").SpanContext(), r.span("chat large").Parent())
		require.Nil(r, observers[:2][1], "the caller's array is not written")
	})
}

func TestTheGlobalProvidersAreTheDefault(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		r.reader = sdkmetric.NewManualReader()
		otel.SetTracerProvider(r.provider)
		otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader)))
		defer otel.SetTracerProvider(sdktrace.NewTracerProvider())
		defer otel.SetMeterProvider(noop.NewMeterProvider())

		var err error
		r.config, err = otelflow.Instrument(flowcore.Config{Ledger: r.book}, otelflow.WithMeterProvider(nil))
		require.NoError(r, err)
		workloads["charged by hand"](r)
		r.checkSums()
	})
}

type refusingProvider struct{ noop.MeterProvider }

func (refusingProvider) Meter(string, ...metric.MeterOption) metric.Meter { return refusingMeter{} }

type refusingMeter struct{ noop.Meter }

func (refusingMeter) Int64Counter(string, ...metric.Int64CounterOption) (metric.Int64Counter, error) {
	return nil, errors.ErrUnsupported
}

func TestAnErrorLeavesTheConfigAsItWas(t *testing.T) {
	config, err := otelflow.Instrument(flowcore.Config{FailFast: true}, otelflow.WithMeterProvider(refusingProvider{}))
	require.ErrorIs(t, err, errors.ErrUnsupported)
	require.Equal(t, flowcore.Config{FailFast: true}, config)
}

func TestTheManualHasTheExamplesCallAndEveryName(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Join(strings.Fields(string(data)), " ")
	}
	manual := read("../../docs/service.md")
	call := regexp.MustCompile(`config, err := otelflow\.Instrument\(.*?\)\)`).FindString(read("example_test.go"))
	require.NotEmpty(t, call)
	require.Contains(t, manual, call)

	source := read("attributes.go") + read("metrics.go")
	for _, name := range regexp.MustCompile(`"((?:flowbench|gen_ai)\.[\w.]+)"`).FindAllStringSubmatch(source, -1) {
		require.Contains(t, manual, "`"+name[1])
	}
}
