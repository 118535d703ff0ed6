package otelflow_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/otelflow"
	"github.com/flowbench/flowbench/ledger"
)

func Example() {
	spans := tracetest.NewSpanRecorder() // a service has sdktrace.WithBatcher(exporter)
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
		"large": {Input: 3 * ledger.Dollar, Output: 15 * ledger.Dollar},
	}})
	config, err := otelflow.Instrument(flowcore.Config{Ledger: book}, otelflow.WithTracerProvider(provider))
	if err != nil {
		log.Fatal(err)
	}

	write := flowcore.New(flowcore.Stage[string, string]{
		Name: "write",
		Job: func(j flowcore.Job, topic string) (string, error) {
			j.ChargeModel("large", ledger.Usage{InputTokens: 2000, OutputTokens: 300})
			j.Earn("draft", 50)
			return "an essay on " + topic, nil
		},
	})
	ctx, request := provider.Tracer("service").Start(context.Background(), "POST /essays")
	if _, err := write.Do(ctx, config, "tides"); err != nil {
		log.Fatal(err)
	}
	request.End()

	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
		for _, a := range span.Attributes() {
			switch a.Key {
			case "gen_ai.usage.input_tokens", "flowbench.cost_nanousd", "flowbench.value":
				fmt.Println("-", a.Key, a.Value.AsInt64())
			}
		}
	}
	// Output:
	// chat large
	// - flowbench.cost_nanousd 10500000
	// - gen_ai.usage.input_tokens 2000
	// invoke_agent write
	// - flowbench.cost_nanousd 0
	// - flowbench.value 50
	// POST /essays
}
