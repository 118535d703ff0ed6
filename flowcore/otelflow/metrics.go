package otelflow

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"

	"github.com/flowbench/flowbench/ledger"
)

// entryMetrics measures attempts and calls as they are settled. Each method asks whether
// its instrument is enabled before it makes any attributes, since the run is locked.
type entryMetrics struct {
	tokens   metric.Int64Histogram
	duration metric.Float64Histogram
	cost     metric.Int64Counter
	value    metric.Int64Counter
	attempts metric.Int64Counter

	labelKeys []string
}

func newEntryMetrics(meter metric.Meter, labelKeys []string) (*entryMetrics, error) {
	m := &entryMetrics{labelKeys: labelKeys}
	var errs [5]error
	// The conventions give the first two, with their descriptions and buckets.
	m.tokens, errs[0] = meter.Int64Histogram("gen_ai.client.token.usage",
		metric.WithUnit("{token}"),
		metric.WithDescription(genaiconv.ClientTokenUsage{}.Description()),
		metric.WithExplicitBucketBoundaries(buckets(1, 4)...))
	m.duration, errs[1] = meter.Float64Histogram("gen_ai.client.operation.duration",
		metric.WithUnit("s"),
		metric.WithDescription(genaiconv.ClientOperationDuration{}.Description()),
		metric.WithExplicitBucketBoundaries(buckets(0.01, 2)...))
	m.cost, errs[2] = meter.Int64Counter("flowbench.cost",
		metric.WithUnit("{nanodollar}"),
		metric.WithDescription("What the ledger billed for attempts and calls."))
	m.value, errs[3] = meter.Int64Counter("flowbench.value",
		metric.WithUnit("{value}"),
		metric.WithDescription("What attempts earned."))
	m.attempts, errs[4] = meter.Int64Counter("flowbench.attempts",
		metric.WithUnit("{attempt}"),
		metric.WithDescription("Attempts that have ended."))
	return m, errors.Join(errs[:]...)
}

func buckets(first, factor float64) []float64 {
	bounds := []float64{first}
	for i := range 13 {
		bounds = append(bounds, bounds[i]*factor)
	}
	return bounds
}

func (m *entryMetrics) recordUnstarted(ctx context.Context, attempt *ledger.Entry, err error) {
	m.countAttempt(ctx, attemptOperation(attempt), attempt, err)
}

func (m *entryMetrics) recordAttempt(ctx context.Context, attempt *ledger.Entry, err error, took time.Duration) {
	op := attemptOperation(attempt)
	m.countAttempt(ctx, op, attempt, err)
	m.recordDuration(ctx, op, attempt, err, took)
	m.add(ctx, m.cost, int64(attempt.Cost), op, attempt)
	m.add(ctx, m.value, earned(attempt), op, attempt)
	if attempt.Usage != (ledger.Usage{}) {
		m.recordTokens(ctx, callOperation(attempt), attempt) // as on its spans
	}
}

func (m *entryMetrics) recordCall(ctx context.Context, op operation, call *ledger.Entry) {
	m.add(ctx, m.cost, int64(call.Cost), op, call)
	m.recordTokens(ctx, op, call)
}

func (m *entryMetrics) countAttempt(ctx context.Context, op operation, attempt *ledger.Entry, err error) {
	if !m.attempts.Enabled(ctx) {
		return
	}
	outcome := attempt.Outcome.String()
	if attempt.Unstarted {
		outcome = "unstarted"
	}
	a := m.attributes(op, attempt)
	a.addText(outcomeKey, outcome)
	a.addText(semconv.ErrorTypeKey, errorType(attempt, err))
	a.addFlag(retriedKey, attempt.Retried)
	a.addFlag(rejectedKey, attempt.Rejected)
	m.attempts.Add(ctx, 1, metric.WithAttributes(a...))
}

func (m *entryMetrics) recordDuration(ctx context.Context, op operation, e *ledger.Entry, err error, took time.Duration) {
	if !m.duration.Enabled(ctx) {
		return
	}
	a := m.attributes(op, e)
	a.addText(semconv.ErrorTypeKey, errorType(e, err))
	m.duration.Record(ctx, took.Seconds(), metric.WithAttributes(a...))
}

// recordTokens leaves out a count of 0, such as that of a refusal, which would only
// skew the distribution.
func (m *entryMetrics) recordTokens(ctx context.Context, op operation, e *ledger.Entry) {
	if !m.tokens.Enabled(ctx) {
		return
	}
	record := func(tokenType string, count int64) {
		if count <= 0 {
			return
		}
		a := m.attributes(op, e)
		a.addText(semconv.GenAITokenTypeKey, tokenType)
		a.addFlag(estimatedKey, e.Estimated)
		m.tokens.Record(ctx, count, metric.WithAttributes(a...))
	}
	record("input", e.Usage.InputTokens)
	record("output", e.Usage.OutputTokens)
	record("unsplit", e.Usage.Tokens)
}

func (m *entryMetrics) add(ctx context.Context, counter metric.Int64Counter, amount int64, op operation, e *ledger.Entry) {
	if amount > 0 && counter.Enabled(ctx) {
		counter.Add(ctx, amount, metric.WithAttributes(m.attributes(op, e)...))
	}
}

// attributes has nothing that differs from task to task, unless the user has asked for it.
func (m *entryMetrics) attributes(op operation, e *ledger.Entry) attributes {
	a := op.attributes()
	a.addText(semconv.GenAIResponseModelKey, e.Model)
	for _, key := range m.labelKeys {
		a.addText(labelKey(key), labelOf(e, key))
	}
	return a
}
