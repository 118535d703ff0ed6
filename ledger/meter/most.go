package meter

import (
	"context"

	"github.com/flowbench/flowbench/ledger"
)

type mostKey struct{}

// WithMost states the most that each call made with the returned context can use, where
// its request sets no bound. A cap then reserves that much, and need not reserve the
// model's whole window or run such calls one at a time.
//
// InputTokens bounds input that the provider stores, OutputTokens bounds answers that
// have no limit, and both together bound a call in which the provider runs tools.
// Searches raises the number of searches that are reserved. A bound that the request
// itself has is kept.
//
// The provider is not told of it. If a call uses more, it is billed in full and can
// pass the cap.
func WithMost(ctx context.Context, most ledger.Usage) context.Context {
	return context.WithValue(ctx, mostKey{}, most)
}

// withStatedMost fills in the bounds that call lacks from those in ctx.
func withStatedMost(ctx context.Context, call ledger.Call) ledger.Call {
	stated, ok := ctx.Value(mostKey{}).(ledger.Usage)
	if !ok {
		return call
	}
	most := &call.Most
	if stated.InputTokens > 0 && (call.OpenInput || call.Unbounded) {
		call.OpenInput = false
		most.InputTokens = stated.InputTokens
		if most.CacheWrite1hTokens > 0 {
			most.CacheWriteTokens, most.CacheWrite1hTokens = stated.InputTokens, stated.InputTokens
		}
	}
	if stated.OutputTokens > 0 && (call.OpenAnswers > 0 || call.Unbounded) {
		call.OpenAnswers = 0
		most.OutputTokens = stated.OutputTokens
	}
	if call.Unbounded {
		most.Searches = max(most.Searches, stated.Searches)
		call.Unbounded = stated.InputTokens <= 0 || stated.OutputTokens <= 0
	}
	return call
}
