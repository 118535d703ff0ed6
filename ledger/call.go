package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"
	"time"
)

// A Call is a request that is about to be sent to a model.
type Call struct {
	Model string
	// ServiceTier is the one that it asks for, such as "priority". Empty is the standard one.
	ServiceTier string
	// Retries is how often the client has sent this request before.
	Retries int

	// Most is the usage that it cannot exceed, and caps reserve its price. Where the
	// fields below say that there is no such bound, it is a generous guess. If it is
	// empty, the input and one answer are taken to be open.
	Most Usage
	// OpenInput says that there is input that the request does not show, such as a
	// stored conversation. The model's window then bounds it.
	OpenInput bool
	// OpenAnswers counts the answers that have no limit. The model's longest output bounds each.
	OpenAnswers int64
	// Unbounded says that not even the model bounds it, as when the provider runs tools.
	Unbounded bool
	// Rerouted says that another model or tier of service may answer, as at a gateway.
	Rerouted bool
	// Unpriced, if set, says what the call uses that no rate can cover, and what to do about
	// that. A cap or a budget refuses the call with "no price for" and this text.
	Unpriced string

	// Estimate is what a provider's rate limit is likely to count for it.
	Estimate Usage
	// Counted turns the call's real usage into what that rate limit has counted. Given
	// no usage, it returns the least that is counted. Nil means that all usage counts.
	Counted func(used Usage) Usage
}

// A Reply is how a [Call] ended.
type Reply struct {
	// Model is the one that answered, if the reply names it.
	Model string
	// ServiceTier is the one that it was served at. Empty is the standard one.
	ServiceTier string
	Usage       Usage
	// Stated says that the provider has said what it charged. The call is then billed
	// at Cost, whatever the rates are.
	Stated bool
	Cost   Money

	// Unmetered says that the usage is unknown, and Estimated that some of it is a guess.
	// Either way a cap counts the call at all that it reserved.
	Unmetered, Estimated bool
	// Doubtful says that the usage was reported, but with something in it that was not
	// understood. The entry is marked as estimated.
	Doubtful bool
	// Unpriced says that the call used something that Usage cannot express and that
	// has a price of its own, such as audio. That closes the cap that it is under.
	Unpriced bool

	// Err is why the call failed, or nil. If it is context.Canceled, or wraps that,
	// the call counts as cancelled.
	Err error
	// Refused says that the provider turned the call away for now, and RetryAfter
	// when to come back, if it said so.
	Refused    bool
	RetryAfter time.Duration
	// Permanent says that no retry can mend Err, as when the account has no credit.
	Permanent bool
}

// Begin waits until the caps and budgets allow a call to a model, and so does the limiter of
// the flowcore job that ctx comes from, if any. Call end when the call is over, to
// bill it as one entry under the names in ctx. Only the first call of end counts.
//
// Package meter does this for HTTP. Use Begin for a model that is reached otherwise.
func (l *Ledger) Begin(ctx context.Context, call Call) (end func(Reply), err error) {
	job := jobOf(ctx)
	if call.Most.isZero() {
		call.OpenInput = true
		call.OpenAnswers = max(call.OpenAnswers, 1)
	}
	c := &openCall{book: l, call: call, budgets: l.Budgets(ctx), entry: l.newCallEntry(ctx, job, call)}
	if err := c.admit(ctx, job); err != nil {
		c.entry.Outcome = Cancelled
		c.entry.Unstarted = true
		l.PostUnder(c.budgets, &c.entry)
		return nil, err
	}
	return c.end, nil
}

func (l *Ledger) newCallEntry(ctx context.Context, job Job, call Call) Entry {
	e := Entry{Call: true, Attempt: call.Retries + 1, Model: call.Model, Usage: call.Most}
	if job != nil {
		attempt := job.Attempt(l)
		e.Parent = attempt.Serial
		e.ID = attempt.ID
		e.Task = attempt.Task
		e.Agent = attempt.Agent
		e.Labels = maps.Clone(attempt.Labels)
	}
	innermostLabel(ctx).applyTo(&e, job)
	return e
}

// An openCall is a call between Begin and its end.
type openCall struct {
	book    *Ledger
	call    Call
	budgets []*Budget
	entry   Entry
	ended   func(Entry, Reply) // the job's; nil if there is none
	once    sync.Once
}

func (c *openCall) admit(ctx context.Context, job Job) error {
	if err := c.reserve(ctx, job); err != nil {
		return err
	}
	if job != nil {
		expected := c.entry
		expected.Usage = c.call.Estimate
		ended, err := job.Admit(ctx, expected, &c.call)
		if err != nil {
			return err
		}
		c.ended = ended
	}
	c.book.start(&c.entry)
	return nil
}

// reserve makes a reservation even where there is no cap, so that a snapshot and a later cap
// see the call.
func (c *openCall) reserve(ctx context.Context, job Job) error {
	l := c.book
	decided, refusal := l.Reserve(&c.entry, Terms{Budgets: c.budgets, Within: c.entry.Parent, call: &c.call})
	if decided == nil {
		return cmp.Or(refusal, ctx.Err())
	}
	if job != nil {
		job.AwaitCap(ctx, decided)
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
	l.reservations[e.Serial].started = true
	if !l.totalsOnly {
		e.openIn = l.period + 1
		e.Start = l.now()
	}
}

func (c *openCall) end(reply Reply) {
	c.once.Do(func() {
		c.record(&reply)
		c.post(&reply)
		if c.ended != nil {
			c.ended(c.entry, reply)
		}
	})
}

// post settles the call.
func (c *openCall) post(reply *Reply) {
	l := c.book
	e := &c.entry
	if !e.Stated && (l.Capped() || len(c.budgets) > 0) {
		e.Unreported = c.unreported(reply)
	}
	if e.Stated || e.Unpriced || e.Model != c.call.Model {
		l.mu.Lock()
		if e.Unpriced {
			l.closeCaps(e, l.reservations[e.Serial].accounts, fmt.Errorf("%w for some of a call to %q, such as audio, "+
				"a hosted tool or another model that answered; price that model, or set AllowUnpriced", ErrUnpriced, e.Model))
		}
		l.substitute = l.rates.dearest(e.Model, l.substitute)
		if e.Stated {
			l.setCost(e, sum(reply.Cost, l.rates.fixedPrice(e)))
		}
		l.mu.Unlock()
	}
	l.PostUnder(c.budgets, e)
}

// unreported returns what the provider may have charged beyond the bill.
func (c *openCall) unreported(reply *Reply) Money {
	e := &c.entry
	isUnreported := reply.Estimated || reply.Unmetered
	if !isUnreported && e.Usage.CacheWrite1hTokens == 0 {
		return 0 // as for most calls, which need no further look at the rates
	}
	rates := &c.book.rates // never written
	t := rates.tariff(e.Model, e.serviceTier(), e.Usage.InputTokens)
	fixed := rates.fixedPrice(e)
	var most Money
	switch {
	case isUnreported:
		c.book.mu.Lock()
		most = c.book.mostCharged(e, &c.call, reply.Model != "")
		c.book.mu.Unlock()
	case t.CacheWrite1h == 0:
		most = rates.mostPrice(t, e.Usage, fixed)
	}
	billed, _ := rates.price(&t, &e.Usage, fixed) // a bad figure shows when it is billed
	return max(0, most-billed)
}

func (c *openCall) record(reply *Reply) {
	e := &c.entry
	e.Usage = reply.Usage
	e.Stated = reply.Stated && reply.Cost >= 0
	e.Metered = !reply.Unmetered || e.Stated
	e.Estimated = reply.Estimated || reply.Doubtful && !e.Stated
	e.Unpriced = reply.Unpriced && !e.Stated
	if reply.ServiceTier != "" {
		e.setLabel(ServiceTier, reply.ServiceTier)
	}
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
	tokens := Usage{InputTokens: e.Usage.InputTokens, OutputTokens: e.Usage.OutputTokens}
	switch {
	case answered == "" || answered == e.Model:
	case e.Stated || rates.Covers(answered, tokens) || !rates.Covers(e.Model, tokens):
		e.Model = answered
	case !strings.HasPrefix(path.Base(answered), strings.TrimSuffix(path.Base(e.Model), "latest")):
		e.Unpriced = true
	}
}

type labelKey struct{}

// A contextLabel is one call of WithLabel.
type contextLabel struct {
	key, label string
	job        Job // the job inside which it was set, if any
	outer      *contextLabel
}

// WithLabel returns a context in which work is billed under the label: every
// attempt of a flowcore run that is given it, and every call that is made with it.
// The key is [Task], [Agent], [Tenant] or one of your own.
func WithLabel(ctx context.Context, key, label string) context.Context {
	return context.WithValue(ctx, labelKey{}, &contextLabel{
		key:   key,
		label: label,
		job:   jobOf(ctx),
		outer: innermostLabel(ctx),
	})
}

// Labels returns what [WithLabel] has set in ctx, in a new map, or nil.
func Labels(ctx context.Context) map[string]string {
	var labels map[string]string
	for l := innermostLabel(ctx); l != nil; l = l.outer {
		if labels == nil {
			labels = map[string]string{}
		}
		if _, isSet := labels[l.key]; !isSet {
			labels[l.key] = l.label
		}
	}
	return labels
}

func innermostLabel(ctx context.Context) *contextLabel {
	l, _ := ctx.Value(labelKey{}).(*contextLabel)
	return l
}

// applyTo names e by the labels that were set inside the job. Those
// from further out are in the job's own names already, unless it changed them.
// e must own its Labels.
func (l *contextLabel) applyTo(e *Entry, job Job) {
	if l == nil || l.job != job {
		return
	}
	l.outer.applyTo(e, job) // first, so that the innermost stands
	e.setLabel(l.key, l.label)
}

// JobKey is the key under which a scheduler puts a [Job] in a job's context.
type JobKey struct{}

// A Job is the running job that makes a call. It gives the call its names, and has it wait for
// the job's limiter. A scheduler implements it, with a comparable type, and [Ledger.Begin] calls
// it without the ledger's lock.
type Job interface {
	// Attempt returns the job's task, agent and labels. If the job is billed in book,
	// it sets Serial too, and drops the job's estimate: its calls are billed instead.
	Attempt(book *Ledger) Entry
	// AwaitCap is called if a call has to wait for a cap, so that the job can let go of
	// what others need meanwhile. It may wait until decided is closed or ctx ends.
	AwaitCap(ctx context.Context, decided <-chan struct{})
	// Admit waits until the job may make a call that the caps have let through. The
	// entry's Usage is its estimate. ended then gets it as settled, with its reply.
	Admit(ctx context.Context, begun Entry, call *Call) (ended func(Entry, Reply), err error)
}

func jobOf(ctx context.Context) Job {
	job, _ := ctx.Value(JobKey{}).(Job)
	return job
}
