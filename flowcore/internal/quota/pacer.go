package quota

import (
	"cmp"
	"container/list"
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

	line        *list.List // nil once it is granted
	place       *list.Element
	requestLoan loan
	tokenLoans  [len(Tokens{})]loan
}

// Init sets the limits, before the first use. One that is not above zero is none.
func (p *Pacer) Init(requestsPerMinute int64, tokensPerMinute Tokens, burst time.Duration) {
	p.requests.init(requestsPerMinute, burst)
	for i := range p.tokens {
		p.tokens[i].init(tokensPerMinute[i], burst)
	}
	p.limitsRates = max(requestsPerMinute, slices.Max(tokensPerMinute[:])) > 0
}

// Holds reports whether full buckets have that many tokens. A request for more waits until they are full.
func (p *Pacer) Holds(tokens Tokens) bool {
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
	return p.Holds(tokens) && p.first() == nil && p.waitFor(p.refill(), tokens) <= 0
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
		p.requests.settle(&t.requestLoan, requests)
		for i := range p.tokens {
			p.tokens[i].settle(&t.tokenLoans[i], tokens[i])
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
		p.requests.lend(&t.requestLoan, 1)
		for i := range p.tokens {
			p.tokens[i].lend(&t.tokenLoans[i], t.tokens[i])
		}
		if t.wake != nil {
			t.wake()
		}
	}
}
