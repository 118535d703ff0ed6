package otelflow

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// metrics has the instruments that measure attempts and calls. Each method asks whether
// its instrument is enabled before it makes any attributes, since the run is locked.
type metrics struct {
	tokens   metric.Int64Histogram
	duration metric.Float64Histogram
	cost     metric.Int64Counter
	value    metric.Int64Counter
	attempts metric.Int64Counter
	queued   metric.Int64UpDownCounter
	inFlight metric.Int64UpDownCounter

	labelKeys []string
}

func newMetrics(meter metric.Meter, labelKeys []string) (*metrics, error) {
	m := &metrics{labelKeys: labelKeys}
	var errs [7]error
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
	m.queued, errs[5] = meter.Int64UpDownCounter("flowbench.attempts.queued",
		metric.WithUnit("{attempt}"),
		metric.WithDescription("Attempts that wait for a slot, a limiter or a cap."))
	m.inFlight, errs[6] = meter.Int64UpDownCounter("flowbench.attempts.in_flight",
		metric.WithUnit("{attempt}"),
		metric.WithDescription("Attempts that hold a slot of their stage."))
	return m, errors.Join(errs[:]...)
}

// buckets returns the conventions' 14 bounds, each a factor above the one before.
func buckets(first, factor float64) []float64 {
	bounds := []float64{first}
	for i := range 13 {
		bounds = append(bounds, bounds[i]*factor)
	}
	return bounds
}

func (m *metrics) recordAttempt(ctx context.Context, attempt *ledger.Entry, err error, took time.Duration) {
	op := attemptOperation(attempt)
	m.countAttempt(ctx, op, attempt, err)
	m.recordDuration(ctx, op, attempt, err, took)
	m.add(ctx, m.cost, int64(attempt.Cost), op, attempt)
	m.add(ctx, m.value, earned(attempt), op, attempt)
	if attempt.Usage != (ledger.Usage{}) {
		m.recordTokens(ctx, callOperation(attempt), attempt) // as on its spans
	}
}

func (m *metrics) recordCall(ctx context.Context, op operation, call *ledger.Entry) {
	m.add(ctx, m.cost, int64(call.Cost), op, call)
	m.recordTokens(ctx, op, call)
}

func (m *metrics) countAttempt(ctx context.Context, op operation, attempt *ledger.Entry, err error) {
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

func (m *metrics) recordDuration(ctx context.Context, op operation, e *ledger.Entry, err error, took time.Duration) {
	if !m.duration.Enabled(ctx) {
		return
	}
	a := m.attributes(op, e)
	a.addText(semconv.ErrorTypeKey, errorType(e, err))
	m.duration.Record(ctx, took.Seconds(), metric.WithAttributes(a...))
}

// recordTokens leaves out a count of 0, such as that of a refusal, which would only
// skew the distribution.
func (m *metrics) recordTokens(ctx context.Context, op operation, e *ledger.Entry) {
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

func (m *metrics) add(ctx context.Context, counter metric.Int64Counter, amount int64, op operation, e *ledger.Entry) {
	if amount > 0 && counter.Enabled(ctx) {
		counter.Add(ctx, amount, metric.WithAttributes(m.attributes(op, e)...))
	}
}

// attributes has nothing that differs from task to task, unless the user has asked for it.
func (m *metrics) attributes(op operation, e *ledger.Entry) attributes {
	a := op.attributes()
	a.addText(semconv.GenAIResponseModelKey, e.Model)
	for _, key := range m.labelKeys {
		a.addText(labelKey(key), e.Label(key))
	}
	return a
}

// observe counts the attempts that are at each stage now, over all runs. An event's Queued and
// InFlight are those of one run, so it adds up the steps instead.
//
// It takes every attempt off the queued count at its last event, because a cancel does not say
// whether the attempt had started. So a pop, which the last event follows at once, puts it back.
func (m *metrics) observe(event flowcore.Event) {
	ctx := event.Context
	switch event.Kind {
	case ledger.Push:
		move(ctx, m.queued, +1, event.Stage)
	case ledger.Pull:
		move(ctx, m.queued, -1, event.Stage)
		move(ctx, m.inFlight, +1, event.Stage)
	case ledger.Pop:
		move(ctx, m.inFlight, -1, event.Stage)
		move(ctx, m.queued, +1, event.Stage)
	case ledger.Complete, ledger.Error, ledger.Cancel:
		move(ctx, m.queued, -1, event.Stage)
	}
}

func move(ctx context.Context, counter metric.Int64UpDownCounter, by int64, stage string) {
	if counter.Enabled(ctx) {
		counter.Add(ctx, by, metric.WithAttributes(stageKey.String(validText(stage))))
	}
}
