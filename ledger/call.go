package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"
)

// A Call is a request that is about to be sent to a model.
type Call struct {
	Model string
	// Most is the usage that it cannot exceed. Caps reserve its price.
	Most Usage
	// Estimate is what a provider's rate limit is likely to count for it.
	Estimate Usage
	// Retries is how often the client has sent this request before.
	Retries int
}

// A Reply is how a [Call] ended.
type Reply struct {
	// Model is the one that answered, if the reply names it.
	Model string
	Usage Usage
	// Unmetered says that the usage is unknown, and Estimated that it is a guess.
	Unmetered, Estimated bool
	// Unpriced says that the call used something that Usage cannot express and that
	// has a price of its own, such as audio or a search.
	Unpriced bool

	// Err is why the call failed, or nil. If it is context.Canceled, or wraps that,
	// the call counts as cancelled.
	Err error
	// Refused says that the provider turned the call away for now, and RetryAfter
	// when to come back, if it said so.
	Refused    bool
	RetryAfter time.Duration
}

// Begin waits until the caps allow a call to a model, and so does the limiter of
// the flowcore job that ctx comes from, if any. Call end when the call is over, to
// bill it as one entry under the names in ctx. Only the first call of end counts.
//
// Package meter does this for HTTP. Use Begin for a model that is reached otherwise.
func (l *Ledger) Begin(ctx context.Context, call Call) (end func(Reply), err error) {
	sponsor := sponsorOf(ctx)
	c := &openCall{book: l, entry: l.newCallEntry(ctx, sponsor, call)}
	if err := c.admit(ctx, sponsor, call.Estimate); err != nil {
		c.entry.Outcome = Cancelled
		c.entry.Unstarted = true
		l.Post(&c.entry)
		return nil, err
	}
	return c.end, nil
}

func (l *Ledger) newCallEntry(ctx context.Context, sponsor Sponsor, call Call) Entry {
	e := Entry{Call: true, Attempt: call.Retries + 1, Model: call.Model, Usage: call.Most}
	if sponsor != nil {
		attempt := sponsor.Attempt(l)
		e.Parent = attempt.Serial
		e.ID = attempt.ID
		e.Task = attempt.Task
		e.Agent = attempt.Agent
		e.Labels = maps.Clone(attempt.Labels)
	}
	innermostLabel(ctx).applyTo(&e, sponsor)
	return e
}

// An openCall is a call between Begin and its end.
type openCall struct {
	book  *Ledger
	entry Entry
	ended func(Entry, Reply) // the sponsor's; nil if there is none
	once  sync.Once
}

func (c *openCall) admit(ctx context.Context, sponsor Sponsor, estimate Usage) error {
	if err := c.reserve(ctx, sponsor); err != nil {
		return err
	}
	if sponsor != nil {
		expected := c.entry
		expected.Usage = estimate
		ended, err := sponsor.Admit(ctx, expected)
		if err != nil {
			return err
		}
		c.ended = ended
	}
	c.book.start(&c.entry)
	return nil
}

// reserve makes a hold even where there is no cap, so that a budget and a snapshot
// see the call.
func (c *openCall) reserve(ctx context.Context, sponsor Sponsor) error {
	l := c.book
	decided, refusal := l.Reserve(&c.entry, Terms{Within: c.entry.Parent})
	if decided == nil {
		return cmp.Or(refusal, ctx.Err())
	}
	if sponsor != nil {
		sponsor.AwaitCap(ctx, decided)
	}
	select {
	case <-decided:
		_, refusal = l.Reserve(&c.entry, Terms{})
	case <-ctx.Done():
	}
	return cmp.Or(refusal, ctx.Err())
}

// start notes that a call is being sent.
func (l *Ledger) start(e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds[e.Serial].started = true
	if !l.totalsOnly {
		e.openIn = l.period + 1
		e.Start = l.now()
	}
}

func (c *openCall) end(reply Reply) {
	c.once.Do(func() {
		c.record(&reply)
		c.book.Post(&c.entry)
		if c.ended != nil {
			c.ended(c.entry, reply)
		}
	})
}

func (c *openCall) record(reply *Reply) {
	e := &c.entry
	e.Usage = reply.Usage
	e.Metered = !reply.Unmetered
	e.Estimated = reply.Estimated
	e.Unpriced = reply.Unpriced
	e.Refused = reply.Refused
	c.chooseModel(reply.Model)
	switch {
	case errors.Is(reply.Err, context.Canceled):
		e.Outcome = Cancelled
	case reply.Err != nil || reply.Refused:
		e.Outcome = Failed
	default:
		e.Outcome = Completed
	}
}

// chooseModel bills the call at the model that answered. If only the requested one
// has a price, that is better than none. It is the right price for a dated version
// of that model, and for any other the entry says that it is not fully priced.
func (c *openCall) chooseModel(answered string) {
	e := &c.entry
	rates := &c.book.rates // never written
	switch {
	case answered == "" || answered == e.Model:
	case rates.Covers(answered, e.Usage) || !rates.Covers(e.Model, e.Usage):
		e.Model = answered
	case !strings.HasPrefix(answered, strings.TrimSuffix(e.Model, "latest")):
		e.Unpriced = true
	}
}
