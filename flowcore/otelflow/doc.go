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
// docs/otelflow.md lists the spans, their attributes and the metrics.
package otelflow
