package otelflow

import (
	"maps"
	"slices"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowbench/flowbench/ledger"
)

// Each entry's cost is on one span, and its usage is on one span. So either can be added up.

func describeAttempt(span trace.Span, attempt *ledger.Entry, err error) {
	var a attributes
	a.addEntry(attempt)
	if attempt.Value != 0 || attempt.ValueLabel != "" { // else the job has not said
		a.add(valueKey.Int64(earned(attempt)))
	}
	a.addText(valueLabelKey, attempt.ValueLabel)
	finish(span, a, attempt, err)
}

func describeCall(span trace.Span, call *ledger.Entry, err error, byHand bool) {
	var a attributes
	a.addEntry(call)
	a.addUsage(call)
	a.addFlag(byHandKey, byHand)
	finish(span, a, call, err)
}

// describeCharge is for the span with an attempt's own usage. That is no entry, and its
// price is part of the attempt's.
func describeCharge(span trace.Span, attempt *ledger.Entry, err error) {
	var a attributes
	a.addCount(parentSerialKey, attempt.Serial)
	a.addUsage(attempt)
	a.addFlag(byHandKey, true)
	finish(span, a, attempt, err)
}

// finish adds what every span has, and sets it all.
func finish(span trace.Span, a attributes, e *ledger.Entry, err error) {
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

func (a *attributes) addEntry(e *ledger.Entry) {
	a.add(packetKey.Int64(e.ID))
	a.add(attemptKey.Int(e.Attempt))
	a.addCount(serialKey, e.Serial)
	a.addCount(parentSerialKey, e.Parent)
	if isBilled(e) {
		a.add(costKey.Int64(int64(e.Cost)))
	}
	a.addFlag(unmeteredKey, !isMetered(e))
	a.addFlag(statedKey, e.Stated)
	a.addFlag(refusedKey, e.Refused)
	a.addFlag(retriedKey, e.Retried)
	a.addFlag(rejectedKey, e.Rejected)
}

func (a *attributes) addUsage(e *ledger.Entry) {
	a.addText(semconv.GenAIResponseModelKey, e.Model)
	usage := usageOf(e)
	if hasSplitTokens(e) {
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
