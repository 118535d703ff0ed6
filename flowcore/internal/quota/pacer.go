package quota

import (
	"container/list"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/legs"
)

// A Pacer holds requests back until a bucket of requests and a bucket of tokens
// both allow them. It is safe for concurrent use. The zero value has no limits.
type Pacer struct {
	mu          sync.Mutex
	requests    bucket
	tokens      bucket
	pausedUntil time.Time
	urgent      list.List // of *Turn; served before the others
	ordinary    list.List
	timer       *time.Timer // set while something waits
}

// A Turn is one request's allowance, or its place in line for that.
type Turn struct {
	pacer  *Pacer
	tokens int64
	wake   func()

	line        *list.List // nil once it is granted
	place       *list.Element
	requestLoan loan
	tokenLoan   loan
}

// Init sets the limits, before the first use. One that is not above zero is none.
func (p *Pacer) Init(requestsPerMinute, tokensPerMinute int64, burst time.Duration) {
	p.requests.init(requestsPerMinute, burst)
	p.tokens.init(tokensPerMinute, burst)
}

// Holds reports whether a full bucket has that many tokens. Ask for no more than that.
func (p *Pacer) Holds(tokens int64) bool { return p.tokens.cost(tokens) <= p.tokens.size }

// IsIdle reports whether the pacer has no limits and holds nothing back. A request then needs no turn.
func (p *Pacer) IsIdle() bool {
	if p.requests.perMinute > 0 || p.tokens.perMinute > 0 {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.first() == nil && (p.pausedUntil.IsZero() || time.Now().After(p.pausedUntil))
}

// HasRoom reports whether Ask would be granted at once.
func (p *Pacer) HasRoom(tokens int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.first() == nil && p.waitFor(p.refill(), tokens) <= 0
}

func (p *Pacer) waitFor(now time.Time, tokens int64) time.Duration {
	return max(p.pausedUntil.Sub(now), p.requests.waitFor(1), p.tokens.waitFor(tokens))
}

// Ask takes one request and the tokens, and reports true, or else gets in line.
func (p *Pacer) Ask(tokens int64, urgent bool, wake func()) (t *Turn, granted bool) {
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
func (t *Turn) Settle(requests, tokens int64) {
	p := t.pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.refill()
	if t.line != nil {
		t.line.Remove(t.place)
	} else {
		p.requests.settle(&t.requestLoan, requests)
		p.tokens.settle(&t.tokenLoan, tokens)
	}
	p.serve(now)
}

// Spend counts tokens that were used without a turn.
func (p *Pacer) Spend(tokens int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refill()
	p.tokens.used += p.tokens.cost(tokens)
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
	p.tokens.refill(now)
	return now
}

func (p *Pacer) first() *Turn {
	first := p.urgent.Front()
	if first == nil {
		first = p.ordinary.Front()
	}
	if first == nil {
		return nil
	}
	t, _ := first.Value.(*Turn)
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
			p.timer = time.AfterFunc(legs.First(wait), p.serveAgain)
			return
		}
		t.line.Remove(t.place)
		t.line = nil
		p.requests.lend(&t.requestLoan, 1)
		p.tokens.lend(&t.tokenLoan, t.tokens)
		if t.wake != nil {
			t.wake()
		}
	}
}

func (p *Pacer) serveAgain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.serve(p.refill())
}
