package flowcore

import (
	"cmp"
	"fmt"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/quota"
	"github.com/flowbench/flowbench/ledger"
)

// Limits are what a provider allows. One that is not above zero is no limit.
type Limits struct {
	// InFlight is the most attempts at once.
	InFlight          int
	RequestsPerMinute int64
	// TokensPerMinute limits input and output together.
	TokensPerMinute int64
	// InputTokensPerMinute and OutputTokensPerMinute limit them apart, as Anthropic does.
	InputTokensPerMinute, OutputTokensPerMinute int64
	// Burst is how much unused allowance is kept. The default is a minute's.
	Burst time.Duration
}

// A Limiter keeps the attempts of any number of stages and runs within one set of
// [Limits], first come, first served. Put it in [Stage.Limiter].
//
// An attempt takes a request and the tokens of its [Spec.Estimate] before it starts,
// and the tokens are corrected when it ends. If its calls go through package meter,
// each of them takes its own instead, and is counted as its provider counts it. When the provider refuses a call, nothing
// starts until the time that it gave.
type Limiter struct {
	inFlight int
	slots    quota.Semaphore
	pacer    quota.Pacer
	wakes    quota.Mailbox
}

// NewLimiter returns a limiter that has its whole allowance. It needs no closing.
func NewLimiter(limits Limits) *Limiter {
	l := &Limiter{inFlight: limits.InFlight}
	burst := cmp.Or(max(0, limits.Burst), time.Minute)
	tokens := quota.Tokens{limits.TokensPerMinute, limits.InputTokensPerMinute, limits.OutputTokensPerMinute}
	l.pacer.Init(limits.RequestsPerMinute, tokens, burst)
	return l
}

// HasRoom reports whether an attempt with an estimate of that many tokens could start now,
// with no wait. It takes nothing, so another may be first.
func (l *Limiter) HasRoom(tokens int64) bool {
	hasSlot := l.inFlight <= 0 || l.slots.HasFree(l.inFlight)
	return hasSlot && l.pacer.HasRoom(quota.Tokens{tokens})
}

// tokensOf returns what usage takes from each of a limiter's buckets.
func tokensOf(u ledger.Usage) quota.Tokens {
	return quota.Tokens{u.TotalTokens(), u.InputTokens, u.OutputTokens}
}

// defaultPause follows a refusal that does not say when to come back.
const defaultPause = time.Second

func (l *Limiter) refused(retryAfter time.Duration) {
	l.pacer.Pause(cmp.Or(max(0, retryAfter), defaultPause))
}

// checkSize refuses work that could never have its tokens.
func (l *Limiter) checkSize(tokens quota.Tokens, fix string) error {
	if l.pacer.Holds(tokens) {
		return nil
	}
	return fmt.Errorf("flowcore: an estimate of %d tokens is more than the limiter ever has; "+
		"%s, or raise Limits.TokensPerMinute or Limits.Burst", tokens[0], fix)
}
