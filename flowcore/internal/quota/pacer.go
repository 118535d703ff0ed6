package quota

import (
	"cmp"
	"container/list"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore/poller"
)

// Tokens has a count for each bucket of tokens: all of them, the input and the output.
type Tokens [3]int64

// A Pacer holds requests back until a bucket of requests and the buckets of tokens
// all allow them. It is safe for concurrent use. The zero value has no limits.
type Pacer struct {
	mu          sync.Mutex
	requests    bucket
	tokens      [len(Tokens{})]bucket
	limitsRates bool // any bucket has a limit
	pausedUntil time.Time
	urgent      list.List // of *Turn; served before the others
	ordinary    list.List
	timer       *time.Timer // set while something waits
}

// A Turn is one request's allowance, or its place in line for that.
type Turn struct {
	pacer  *Pacer
	tokens Tokens
	wake   func()

	line         *list.List // nil once it is granted
	place        *list.Element
	requestDebit debit
	tokenDebits  [len(Tokens{})]debit
}

// Init sets the limits, before the first use. One that is not above zero is none.
func (p *Pacer) Init(requestsPerMinute int64, tokensPerMinute Tokens, burst time.Duration) {
	p.requests.init(requestsPerMinute, burst)
	for i := range p.tokens {
		p.tokens[i].init(tokensPerMinute[i], burst)
	}
	p.limitsRates = max(requestsPerMinute, slices.Max(tokensPerMinute[:])) > 0
}

// Fits reports whether full buckets have that many tokens. A request for more waits until they are full.
func (p *Pacer) Fits(tokens Tokens) bool {
	for i := range p.tokens {
		if b := &p.tokens[i]; b.cost(tokens[i]) > b.size {
			return false
		}
	}
	return true
}

// IsIdle reports whether the pacer has no limits and holds nothing back. A request then needs no turn.
func (p *Pacer) IsIdle() bool {
	if p.limitsRates {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.first() == nil && (p.pausedUntil.IsZero() || time.Now().After(p.pausedUntil))
}

// HasRoom reports whether Ask would be granted at once.
func (p *Pacer) HasRoom(tokens Tokens) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Fits(tokens) && p.first() == nil && p.waitFor(p.refill(), tokens) <= 0
}

func (p *Pacer) waitFor(now time.Time, tokens Tokens) time.Duration {
	wait := max(p.pausedUntil.Sub(now), p.requests.waitFor(1))
	for i := range p.tokens {
		wait = max(wait, p.tokens[i].waitFor(tokens[i]))
	}
	return wait
}

// Ask takes one request and the tokens, and reports true, or else gets in line.
func (p *Pacer) Ask(tokens Tokens, urgent bool, wake func()) (t *Turn, granted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t = &Turn{pacer: p, tokens: tokens, line: &p.ordinary}
	if urgent {
		t.line = &p.urgent
	}
	t.place = t.line.PushBack(t)
	if p.first() == t {
		p.serve(p.refill())
	}
	t.wake = wake // only now, so that a turn that is granted at once is not woken
	return t, t.line == nil
}

// Granted reports whether the request may be sent.
func (t *Turn) Granted() bool {
	t.pacer.mu.Lock()
	defer t.pacer.mu.Unlock()
	return t.line == nil
}

// Settle ends the turn with what was really used, or takes it out of the line.
// Call it once.
func (t *Turn) Settle(requests int64, tokens Tokens) {
	p := t.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.refill()
	if t.line != nil {
		t.line.Remove(t.place)
	} else {
		p.requests.settle(&t.requestDebit, requests)
		for i := range p.tokens {
			p.tokens[i].settle(&t.tokenDebits[i], tokens[i])
		}
	}
	p.serve(now)
}

// Spend counts tokens that were used without a turn.
func (p *Pacer) Spend(tokens Tokens) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refill()
	for i := range p.tokens {
		p.tokens[i].used += p.tokens[i].cost(tokens[i])
	}
}

// Pause grants nothing for d. It also empties the bucket of requests, so that those
// who wait do not all come back at once.
func (p *Pacer) Pause(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	until := p.refill().Add(d)
	if until.After(p.pausedUntil) {
		p.pausedUntil = until
	}
	p.requests.drain()
}

func (p *Pacer) refill() (now time.Time) {
	now = time.Now()
	p.requests.refill(now)
	for i := range p.tokens {
		p.tokens[i].refill(now)
	}
	return now
}

// first returns nil if nothing waits.
func (p *Pacer) first() (t *Turn) {
	if first := cmp.Or(p.urgent.Front(), p.ordinary.Front()); first != nil {
		t, _ = first.Value.(*Turn)
	}
	return t
}

// serve grants turns from the front of the line, and sets the timer for the first
// that has to wait. A timer that fires too early does no harm, so whatever only
// makes the wait longer need not call it.
func (p *Pacer) serve(now time.Time) {
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	for t := p.first(); t != nil; t = p.first() {
		wait := p.waitFor(now, t.tokens)
		if wait > 0 {
			p.timer = time.AfterFunc(poller.ShortenWait(wait), func() {
				p.mu.Lock()
				defer p.mu.Unlock()
				p.serve(p.refill())
			})
			return
		}
		t.line.Remove(t.place)
		t.line = nil
		p.requests.take(&t.requestDebit, 1)
		for i := range p.tokens {
			p.tokens[i].take(&t.tokenDebits[i], t.tokens[i])
		}
		if t.wake != nil {
			t.wake()
		}
	}
}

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
	// over the open debits, is kept at or below used.
	refundable time.Duration
	debits     list.List // of the *debit that can still get something back, oldest first
}

// A debit is the estimate that was taken from a bucket for one call, until its real usage is known.
type debit struct {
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
		oldest, _ := b.debits.Front().Value.(*debit)
		b.forfeit(oldest, min(oldest.refundable, b.refundable-b.used))
	}
}

func (b *bucket) forfeit(d *debit, amount time.Duration) {
	d.refundable -= amount
	b.refundable -= amount
	if d.refundable == 0 && d.place != nil {
		b.debits.Remove(d.place)
		d.place = nil
	}
}

// waitFor returns how long it is until the bucket has the tokens, or is full.
func (b *bucket) waitFor(tokens int64) time.Duration {
	if b.perMinute == 0 {
		return 0
	}
	return b.used + min(b.cost(tokens), b.size) - b.size
}

func (b *bucket) take(d *debit, tokens int64) {
	d.taken = b.cost(tokens)
	if d.taken == 0 {
		return
	}
	d.refundable = d.taken
	d.place = b.debits.PushBack(d)
	b.used += d.taken
	b.refundable += d.taken
}

// settle corrects a debit by the tokens that were really used.
func (b *bucket) settle(d *debit, tokens int64) {
	b.used -= min(d.refundable, d.taken-b.cost(tokens)) // negative after an overrun
	b.forfeit(d, d.refundable)
}

// drain leaves nothing in the bucket, and nothing to come back to it.
func (b *bucket) drain() {
	b.used = max(b.used, b.size)
	for b.debits.Len() > 0 {
		oldest, _ := b.debits.Front().Value.(*debit)
		b.forfeit(oldest, oldest.refundable)
	}
}
