package flowcore

import (
	"context"
	"errors"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A Job is a running attempt's link to its driver and ledger. It is valid until
// the job function returns; later charges are ignored.
//
// Its waits may be called only by the job function itself, and return an error
// when the attempt is cancelled or times out. The other methods may be called
// from any goroutine.
type Job struct {
	r          *run
	a          *attempt
	generation uint64
}

func (j Job) valid() bool { return j.a.generation.Load() == j.generation }

// Context returns a context that ends with the attempt: on a cancel, at the
// timeout, or when the job returns. It is only made if asked for.
func (j Job) Context() context.Context {
	j.r.mu.Lock()
	defer j.r.mu.Unlock()
	if !j.valid() {
		ctx, cancel := context.WithCancelCause(j.r.ctx)
		cancel(ErrClosed)
		return ctx
	}
	return j.a.context()
}

// Attempt returns the number of this attempt, counted from 1.
func (j Job) Attempt() int {
	j.r.mu.Lock()
	defer j.r.mu.Unlock()
	if !j.valid() {
		return 0
	}
	return j.a.entry.Attempt
}

// Charge adds usage to the attempt's bill at once. The first charge replaces
// [Spec.Estimate]. An empty one changes nothing. A negative count is left out,
// and shows in the ledger's Err.
func (j Job) Charge(usage ledger.Usage) {
	if usage == (ledger.Usage{}) {
		return
	}
	j.bill(func(a *attempt) {
		valid := usage.Max(ledger.Usage{})
		total := a.entry.Usage.Add(valid)
		if valid != usage && j.r.Ledger != nil {
			a.entry.Usage = usage
			j.r.Ledger.Post(&a.entry)
		}
		a.entry.Usage = total
	})
}

// ChargeTotal charges from a cumulative counter, such as a streaming reply's
// usage so far: only what it has grown by is added.
func (j Job) ChargeTotal(total ledger.Usage) {
	if total == (ledger.Usage{}) {
		return
	}
	j.bill(func(a *attempt) {
		was := a.extras().reading
		now := was.Max(total)
		a.extra.reading = now
		a.entry.Usage = a.entry.Usage.Add(ledger.Usage{
			Tokens:           now.Tokens - was.Tokens,
			Messages:         now.Messages - was.Messages,
			InputTokens:      now.InputTokens - was.InputTokens,
			OutputTokens:     now.OutputTokens - was.OutputTokens,
			CacheReadTokens:  now.CacheReadTokens - was.CacheReadTokens,
			CacheWriteTokens: now.CacheWriteTokens - was.CacheWriteTokens,
		})
	})
}

// Waive declares that the attempt used nothing but what it has charged, as when
// the provider refuses the call. It drops [Spec.Estimate], and makes the usage
// known rather than unknown. The price for each attempt is still due.
func (j Job) Waive() { j.bill(func(*attempt) {}) }

func (j Job) bill(change func(*attempt)) {
	j.r.mu.Lock()
	defer j.r.mu.Unlock()
	if !j.valid() {
		return
	}
	a := j.a
	if a.entry.Metered = true; !a.charged {
		a.charged, a.entry.Usage = true, ledger.Usage{}
	}
	change(a)
	if j.r.Ledger != nil {
		j.r.Ledger.Post(&a.entry)
	}
}

// Earn states what the attempt's result is worth so far, and labels why. The
// last call stands. It counts only if the attempt completes and is not rejected.
func (j Job) Earn(label string, value int64) {
	j.r.mu.Lock()
	if j.valid() {
		j.a.entry.ValueLabel, j.a.entry.Value = label, value
	}
	j.r.mu.Unlock()
}

// Delay parks the job for d, or until its timeout.
func (j Job) Delay(d time.Duration) error {
	if err := j.mayWait(); err != nil || d <= 0 {
		return err
	}
	return j.r.engine.delay(j, d)
}

// Blocking makes a call that blocks by itself, such as an HTTP request, without
// stalling a [PollDriver]: there it runs on a goroutine while the job is parked.
// The call gets [Job.Context], and is waited for even after a cancel. Inside it
// the job may charge and earn, but not wait.
func (j Job) Blocking(call func(ctx context.Context) error) error {
	if err := j.mayWait(); err != nil {
		return err
	}
	ctx := j.Context()
	j.a.blocking = true
	defer func() { j.a.blocking = false }()
	return j.r.engine.offload(j.a, func() error { return call(ctx) })
}

var errNestedWait = errors.New("flowcore: a job cannot wait inside Job.Blocking; use the context there")

func (j Job) mayWait() error {
	switch {
	case !j.valid():
		return ErrClosed
	case j.a.blocking:
		return errNestedWait
	}
	return j.a.interruption()
}
