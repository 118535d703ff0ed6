package otelflow

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/metric"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// stageMetrics counts the attempts that are at each stage now, over all runs. An event's
// Queued and InFlight are those of one run, so it adds up the steps instead.
type stageMetrics struct {
	queued, inFlight metric.Int64UpDownCounter
}

func newStageMetrics(meter metric.Meter) (*stageMetrics, error) {
	queued, queuedErr := meter.Int64UpDownCounter("flowbench.attempts.queued",
		metric.WithUnit("{attempt}"),
		metric.WithDescription("Attempts that wait for a slot, a limiter or a cap."))
	inFlight, inFlightErr := meter.Int64UpDownCounter("flowbench.attempts.in_flight",
		metric.WithUnit("{attempt}"),
		metric.WithDescription("Attempts that hold a slot of their stage."))
	return &stageMetrics{queued: queued, inFlight: inFlight}, errors.Join(queuedErr, inFlightErr)
}

// observe takes every attempt off the queued count at its last event, because a cancel
// does not say whether the attempt had started. So a pop, which the last event follows
// at once, puts it back.
func (m *stageMetrics) observe(event flowcore.Event) {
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
