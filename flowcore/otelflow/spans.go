package otelflow

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowbench/flowbench/ledger"
)

// A reporter turns entries into spans and measurements. It keeps nothing of a run, so
// runs can share it and a call can end after its own.
//
// Each entry's cost is on one span, and its usage is on one span. So either can be added up.
type reporter struct {
	tracer  trace.Tracer
	metrics *metrics
}

// begin is the flowcore.Tracer.
func (r *reporter) begin(ctx context.Context, begun ledger.Entry) (context.Context, func(ledger.Entry, error)) {
	switch {
	case begun.Unstarted: // one cancel can end a million of these, so they get no span
		return ctx, func(settled ledger.Entry, err error) {
			r.metrics.countAttempt(ctx, attemptOperation(&settled), &settled, err)
		}
	case begun.Call:
		return r.beginCall(ctx, &begun)
	}
	return r.beginAttempt(ctx, &begun)
}

func (r *reporter) beginAttempt(ctx context.Context, begun *ledger.Entry) (context.Context, func(ledger.Entry, error)) {
	started := time.Now()
	ctx, span := r.startSpan(ctx, attemptOperation(begun), trace.SpanKindInternal, started)
	if span.IsRecording() {
		ctx = context.WithValue(ctx, callClockKey{}, &callClock{started: started})
	}
	return ctx, func(settled ledger.Entry, err error) {
		ended := time.Now()
		inReview := settled.Settled - settled.End
		worked := max(0, ended.Sub(started)-inReview)
		r.metrics.recordAttempt(ctx, &settled, err, worked)
		if span.IsRecording() {
			r.addChargeSpan(ctx, &settled, err, started, started.Add(worked))
			a := entryAttributes(&settled)
			if settled.Value != 0 || settled.ValueLabel != "" { // else the job has not said
				a.add(valueKey.Int64(earned(&settled)))
			}
			a.addText(valueLabelKey, settled.ValueLabel)
			describe(span, a, &settled, err)
		}
		span.End(trace.WithTimestamp(ended))
	}
}

// addChargeSpan gives what an attempt charged or estimated for itself a span of its own.
// On the attempt's span it would be read as the total of the calls and runs below.
func (r *reporter) addChargeSpan(ctx context.Context, attempt *ledger.Entry, err error, from, until time.Time) {
	if attempt.Usage == (ledger.Usage{}) && !attempt.Estimated { // one that was cut may have used more than it charged
		return
	}
	_, span := r.startSpan(ctx, callOperation(attempt), trace.SpanKindClient, from)
	// This is no entry, and its price is part of the attempt's.
	var a attributes
	a.addCount(parentSerialKey, attempt.Serial)
	a.addUsage(attempt)
	a.addFlag(byHandKey, true)
	describe(span, a, attempt, err)
	span.End(trace.WithTimestamp(until))
}

func (r *reporter) beginCall(ctx context.Context, begun *ledger.Entry) (context.Context, func(ledger.Entry, error)) {
	// Only Job.ChargeModel knows the usage at the start, as it tells of a call that is over.
	byHand := begun.Metered
	clock, _ := ctx.Value(callClockKey{}).(*callClock) // nil if no attempt above is recorded
	started := time.Now()
	if byHand && clock != nil {
		started = clock.lastEnd()
	}
	op := callOperation(begun)
	ctx, span := r.startSpan(ctx, op, trace.SpanKindClient, started)
	return ctx, func(settled ledger.Entry, err error) {
		ended := time.Now()
		r.metrics.recordCall(ctx, op, &settled)
		if !byHand {
			r.metrics.recordDuration(ctx, op, &settled, err, ended.Sub(started))
		}
		if clock != nil {
			clock.callEnded(ended)
		}
		if span.IsRecording() {
			a := entryAttributes(&settled)
			a.addUsage(&settled)
			a.addFlag(byHandKey, byHand)
			describe(span, a, &settled, err)
		}
		span.End(trace.WithTimestamp(ended))
	}
}

// startSpan gives a span only what a sampler may go by. The rest is added at its end,
// if it is recording.
func (r *reporter) startSpan(ctx context.Context, op operation, kind trace.SpanKind, at time.Time) (context.Context, trace.Span) {
	return r.tracer.Start(ctx, op.spanName(),
		trace.WithSpanKind(kind),
		trace.WithTimestamp(at),
		trace.WithAttributes(op.attributes()...))
}

// A callClock knows when an attempt's last call ended, or else when the attempt started.
// That stands in for the start of a call that is charged by hand, which nothing saw.
type callClock struct {
	started time.Time
	elapsed atomic.Int64 // a time.Duration since started
}

type callClockKey struct{}

func (c *callClock) callEnded(at time.Time) { c.elapsed.Store(int64(at.Sub(c.started))) }
func (c *callClock) lastEnd() time.Time     { return c.started.Add(time.Duration(c.elapsed.Load())) }

// describe adds what every span has, and sets it all.
func describe(span trace.Span, a attributes, e *ledger.Entry, err error) {
	failure := errorType(e, err)
	a.addText(semconv.ErrorTypeKey, failure)
	a.addText(outcomeKey, e.Outcome.String())
	a.addText(taskKey, e.Task)
	a.addFlag(estimatedKey, e.Estimated)
	a.addFlag(unpricedKey, e.Unpriced)
	// Labels come last, since the SDK drops the attributes past its limit.
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		a.addText(labelKey(key), e.Labels[key])
	}
	span.SetAttributes(a...)
	// A cancel is no fault: every hedge has one.
	if e.Outcome == ledger.Failed {
		span.SetStatus(codes.Error, failure)
	}
}

// entryAttributes returns what the span of an attempt and that of a call both have.
func entryAttributes(e *ledger.Entry) (a attributes) {
	a.add(packetKey.Int64(e.ID))
	a.add(attemptKey.Int(e.Attempt))
	a.addCount(serialKey, e.Serial)
	a.addCount(parentSerialKey, e.Parent)
	if e.Serial != 0 { // with no ledger, the cost is not 0 but unknown
		a.add(costKey.Int64(int64(e.Cost)))
	}
	a.addFlag(unmeteredKey, !e.Metered && e.Usage == ledger.Usage{})
	a.addFlag(statedKey, e.Stated)
	a.addFlag(refusedKey, e.Refused)
	a.addFlag(retriedKey, e.Retried)
	a.addFlag(rejectedKey, e.Rejected)
	return a
}

func (a *attributes) addUsage(e *ledger.Entry) {
	a.addText(semconv.GenAIResponseModelKey, e.Model)
	usage := e.Usage.Max(ledger.Usage{}) // with no ledger, nothing has dropped a negative count
	// Input and output may be known to be 0. They are unknown if only messages or unsplit tokens were charged.
	if usage.InputTokens > 0 || usage.OutputTokens > 0 || e.Metered && e.Usage == (ledger.Usage{}) {
		a.add(semconv.GenAIUsageInputTokensKey.Int64(usage.InputTokens))
		a.add(semconv.GenAIUsageOutputTokensKey.Int64(usage.OutputTokens))
	}
	a.addCount(semconv.GenAIUsageCacheReadInputTokensKey, usage.CacheReadTokens)
	a.addCount(cacheWriteKey, usage.CacheWriteTokens)
	a.addCount(cacheWrite1hKey, usage.CacheWrite1hTokens)
	a.addCount(searchesKey, usage.Searches)
	a.addCount(unsplitKey, usage.Tokens)
	a.addCount(messagesKey, usage.Messages)
}
