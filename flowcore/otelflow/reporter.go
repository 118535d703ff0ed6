package otelflow

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/flowbench/flowbench/ledger"
)

// A reporter turns entries into spans and measurements. It keeps nothing of a run, so
// runs can share it and a call can end after its own.
type reporter struct {
	tracer  trace.Tracer
	metrics *entryMetrics
}

// begin is the flowcore.Tracer.
func (r *reporter) begin(ctx context.Context, begun ledger.Entry) (context.Context, func(ledger.Entry, error)) {
	switch {
	case begun.Unstarted: // one cancel can end a million of these, so they get no span
		return ctx, func(settled ledger.Entry, err error) {
			r.metrics.recordUnstarted(ctx, &settled, err)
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
		ctx = withCallClock(ctx, started)
	}
	return ctx, func(settled ledger.Entry, err error) {
		ended := time.Now()
		inReview := settled.Settled - settled.End
		worked := max(0, ended.Sub(started)-inReview)
		r.metrics.recordAttempt(ctx, &settled, err, worked)
		if span.IsRecording() {
			r.addChargeSpan(ctx, &settled, err, started, started.Add(worked))
			describeAttempt(span, &settled, err)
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
	describeCharge(span, attempt, err)
	span.End(trace.WithTimestamp(until))
}

func (r *reporter) beginCall(ctx context.Context, begun *ledger.Entry) (context.Context, func(ledger.Entry, error)) {
	// Only Job.ChargeModel knows the usage at the start, as it tells of a call that is over.
	byHand := begun.Metered
	clock := callClockIn(ctx)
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
			describeCall(span, &settled, err, byHand)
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

func withCallClock(ctx context.Context, started time.Time) context.Context {
	return context.WithValue(ctx, callClockKey{}, &callClock{started: started})
}

// callClockIn returns nil if no attempt above is recorded.
func callClockIn(ctx context.Context) *callClock {
	clock, _ := ctx.Value(callClockKey{}).(*callClock)
	return clock
}

func (c *callClock) callEnded(at time.Time) { c.elapsed.Store(int64(at.Sub(c.started))) }
func (c *callClock) lastEnd() time.Time     { return c.started.Add(time.Duration(c.elapsed.Load())) }
