package quota

import (
	"container/list"
	"math/bits"
	"time"
)

// A bucket is a token bucket that refills evenly and starts full. It counts in the
// time that a token takes to come back, rounded up, so it is never ahead of an
// exact one. The zero value has no limit.
type bucket struct {
	perMinute int64
	size      time.Duration
	used      time.Duration // above size, if calls have used more than they took
	updated   time.Time

	// A provider's bucket loses only what a call really uses, and stops refilling
	// when it is full. So of an estimate that was too high, only as much may come back
	// as this bucket has been short of full all along. That is why refundable, the sum
	// over the open loans, is kept at or below used.
	refundable time.Duration
	loans      list.List // of the *loan that can still get something back, oldest first
}

// A loan is what was taken for one call, until its real usage is known.
type loan struct {
	taken      time.Duration
	refundable time.Duration
	place      *list.Element
}

// init makes a bucket that holds burst of allowance, and at least one token.
func (b *bucket) init(perMinute int64, burst time.Duration) {
	b.perMinute = max(0, perMinute)
	b.size = max(burst, b.cost(1))
}

// longestDebt bounds what one call can cost, so that an absurd count stalls nobody for good.
const longestDebt = 24 * time.Hour

func (b *bucket) cost(tokens int64) time.Duration {
	if b.perMinute == 0 || tokens <= 0 {
		return 0
	}
	if tokens/b.perMinute >= int64(longestDebt/time.Minute) {
		return longestDebt
	}
	hi, lo := bits.Mul64(uint64(tokens), uint64(time.Minute))
	cost, remainder := bits.Div64(hi, lo, uint64(b.perMinute))
	if remainder > 0 {
		cost++
	}
	return time.Duration(cost)
}

func (b *bucket) refill(now time.Time) {
	if b.perMinute == 0 {
		return
	}
	b.used -= min(b.used, now.Sub(b.updated))
	b.updated = now
	for b.refundable > b.used {
		oldest, _ := b.loans.Front().Value.(*loan)
		b.forfeit(oldest, min(oldest.refundable, b.refundable-b.used))
	}
}

func (b *bucket) forfeit(l *loan, amount time.Duration) {
	l.refundable -= amount
	b.refundable -= amount
	if l.refundable == 0 && l.place != nil {
		b.loans.Remove(l.place)
		l.place = nil
	}
}

// waitFor returns how long it is until the bucket has the tokens, or is full.
func (b *bucket) waitFor(tokens int64) time.Duration {
	if b.perMinute == 0 {
		return 0
	}
	return b.used + min(b.cost(tokens), b.size) - b.size
}

func (b *bucket) lend(l *loan, tokens int64) {
	l.taken = b.cost(tokens)
	if l.taken == 0 {
		return
	}
	l.refundable = l.taken
	l.place = b.loans.PushBack(l)
	b.used += l.taken
	b.refundable += l.taken
}

// settle corrects a loan by the tokens that were really used.
func (b *bucket) settle(l *loan, tokens int64) {
	b.used -= min(l.refundable, l.taken-b.cost(tokens)) // negative after an overrun
	b.forfeit(l, l.refundable)
}

// drain leaves nothing in the bucket, and nothing to come back to it.
func (b *bucket) drain() {
	b.used = max(b.used, b.size)
	for b.loans.Len() > 0 {
		oldest, _ := b.loans.Front().Value.(*loan)
		b.forfeit(oldest, oldest.refundable)
	}
}
