package flowcore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A Job is a running attempt's link to its driver and ledger. It is valid until
// the job function returns. A later charge is still billed, in an entry of its own.
//
// Its waits may be called only by the job function itself, and return an error
// when the attempt is cancelled or times out. The other methods may be called
// from any goroutine.
type Job struct {
	// sched is not read from the attempt, which another run may be using by now.
	sched      *scheduler
	attempt    *attempt
	generation uint64

	// A copy of the attempt's names, for the calls and charges that outlast it.
	serial, packet     int64
	task, agent, model string
	labels             map[string]string
}

// newCall returns the entry of a call for the attempt, without its Parent.
func (j Job) newCall() ledger.Entry {
	return ledger.Entry{ID: j.packet, Task: j.task, Agent: j.agent, Labels: j.labels}
}

// job reads only what does not change while the job runs, and so needs no lock.
func (a *attempt) job() Job {
	e := &a.entry
	return Job{
		sched:      a.sched,
		attempt:    a,
		generation: a.generation.Load(),
		serial:     e.Serial,
		packet:     e.ID,
		task:       e.Task,
		agent:      e.Agent,
		model:      e.Model,
		labels:     e.Labels,
	}
}

// valid reports whether the job function is still running. Only then may any
// other field of the attempt be touched.
func (j Job) valid() bool { return j.attempt.generation.Load() == j.generation }

// Context returns a context that ends with the attempt: on a cancel, at the
// timeout, or when the job returns. It is only made if asked for. Calls through
// package meter that are made with it are billed to this attempt.
func (j Job) Context() context.Context {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if !j.valid() {
		ctx, cancel := context.WithCancelCause(j.sched.ctx)
		cancel(ErrClosed)
		return ctx
	}
	return j.attempt.context()
}

// Attempt returns the number of this attempt, counted from 1. It returns 0 once
// the job function has returned.
func (j Job) Attempt() int {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if !j.valid() {
		return 0
	}
	return j.attempt.entry.Attempt
}

// Delay parks the job for d, or until it is cancelled or times out.
func (j Job) Delay(d time.Duration) error {
	if err := j.checkWait(); err != nil || d <= 0 {
		return err
	}
	return j.sched.engine.delay(j, d)
}

// Read is like io.Reader's, parking the job until there is something to read.
// After a hang-up it returns the remaining bytes, then io.EOF.
func (j Job) Read(h *Handle, p []byte) (int, error) {
	if err := j.checkWait(); err != nil || len(p) == 0 {
		return 0, err
	}
	return j.sched.engine.transfer(j.attempt, h, reading, p)
}

// Write writes all of p, parking the job whenever the send buffer is full.
func (j Job) Write(h *Handle, p []byte) (int, error) {
	if err := j.checkWait(); err != nil || len(p) == 0 {
		return 0, err
	}
	return j.sched.engine.transfer(j.attempt, h, writing, p)
}

// Readable is for system calls of your own. It calls try, and until that
// reports true parks the job and calls it again each time the descriptor may
// be readable. A timeout above zero ends the wait with [ErrTimeout].
//
// There is no wait without a try, because on the netpoller it would miss data
// that arrived just before it.
func (j Job) Readable(h *Handle, timeout time.Duration, try func(fd uintptr) (done bool)) error {
	if err := j.checkWait(); err != nil {
		return err
	}
	return j.sched.engine.tryUntilDone(j.attempt, h, reading, timeout, try)
}

// Writable is [Job.Readable] for writing.
func (j Job) Writable(h *Handle, timeout time.Duration, try func(fd uintptr) (done bool)) error {
	if err := j.checkWait(); err != nil {
		return err
	}
	return j.sched.engine.tryUntilDone(j.attempt, h, writing, timeout, try)
}

// Blocking makes a call that blocks by itself, such as an HTTP request, without
// stalling a [PollDriver]: there it runs on a goroutine while the job is parked.
// The call gets [Job.Context], and is waited for even after a cancel. Inside it
// the job may charge and earn, but not wait.
func (j Job) Blocking(call func(ctx context.Context) error) error {
	if err := j.checkWait(); err != nil {
		return err
	}
	ctx := j.Context()
	j.attempt.inBlocking.Store(true)
	defer j.attempt.inBlocking.Store(false)
	return j.sched.engine.blocking(func() error { return call(ctx) })
}

var errNestedWait = errors.New("flowcore: a job cannot wait inside Job.Blocking; use the context there")

// checkWait returns why the job may not begin a wait, or nil. It needs no lock.
func (j Job) checkWait() error {
	switch {
	case !j.valid():
		return ErrClosed
	case j.attempt.inBlocking.Load():
		return errNestedWait
	}
	return j.attempt.interruption()
}

// A jobContext is the link in a job's context that says which job it belongs to. It can outlive
// the attempt, so it has a copy of what a late call needs. It does not change.
type jobContext struct {
	context.Context //nolint:containedctx // it is one

	job         Job
	permit      *permit // nil without a limiter
	supervision *Supervision
}

func (a *attempt) newJobContext() *jobContext {
	return &jobContext{Context: a.baseContext(), job: a.job(), permit: a.permit, supervision: a.task.supervision()}
}

// holdsRoom reports whether other work may be waiting for the job under a cap or a budget.
func (c *jobContext) holdsRoom() bool {
	book := c.job.sched.config.Ledger
	return book != nil && book.MayBlock(c.job.serial)
}

// holdsSlot reports whether the job has a limiter's slot while it runs.
func (c *jobContext) holdsSlot() bool { return c.permit != nil && c.permit.limiter.inFlight > 0 }

// baseContext returns the run's context, with what the Tracer has added for a.
func (a *attempt) baseContext() context.Context {
	if a.trace != nil {
		return a.trace.ctx
	}
	return a.sched.ctx
}

func (c *jobContext) Value(key any) any {
	if key == (ledger.JobKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// jobOf returns the job that ctx comes from, or nil.
func jobOf(ctx context.Context) *jobContext {
	c, _ := ctx.Value(ledger.JobKey{}).(*jobContext)
	return c
}

// andOuter yields c, the job that started c's run, and so on outwards. c may be nil.
func (c *jobContext) andOuter(yield func(*jobContext) bool) {
	for c != nil && yield(c) {
		c = c.job.sched.outer
	}
}

// billedIn returns the nearest of those jobs whose run has that ledger, or nil.
func (c *jobContext) billedIn(book *ledger.Ledger) *jobContext {
	for c != nil && c.job.sched.config.Ledger != book {
		c = c.job.sched.outer
	}
	return c
}

// limitingLedger returns the ledger of the job's run if a cap or a budget applies there, and else nil.
// A nested run that has no ledger takes it, or its charges would escape those limits. c may be nil.
func (c *jobContext) limitingLedger() *ledger.Ledger {
	if c == nil || !c.job.sched.reserves() {
		return nil
	}
	return c.job.sched.config.Ledger
}

// withTenant gives a nested run the tenant that the job has from its Spec, so that the run is under
// that tenant's cap. One that the job itself has put in ctx stands. c may be nil.
func (c *jobContext) withTenant(ctx context.Context) context.Context {
	if c == nil {
		return ctx
	}
	tenant := c.job.labels[ledger.Tenant]
	if tenant == "" || ledger.Labels(ctx)[ledger.Tenant] != ledger.Labels(c)[ledger.Tenant] {
		return ctx
	}
	return ledger.WithLabel(ctx, ledger.Tenant, tenant)
}

// contextNames are the labels of a run's context, which all its attempts start with.
type contextNames struct {
	task, agent string
	labels      map[string]string
}

// namesIn returns nil if ctx has no labels.
func namesIn(ctx context.Context) *contextNames {
	labels := ledger.Labels(ctx)
	if labels == nil {
		return nil
	}
	names := &contextNames{task: labels[ledger.Task], agent: labels[ledger.Agent]}
	delete(labels, ledger.Task)
	delete(labels, ledger.Agent)
	if len(labels) > 0 {
		names.labels = labels
	}
	return names
}

func (n *contextNames) applyTo(e *ledger.Entry) {
	e.Task = cmp.Or(n.task, e.Task)
	e.Agent = cmp.Or(n.agent, e.Agent)
	e.Labels = n.labels
}

// mergeLabels changes neither map. A key that is in both has its own label.
func mergeLabels(inherited, own map[string]string) map[string]string {
	switch {
	case inherited == nil:
		return own
	case len(own) == 0:
		return inherited
	}
	merged := maps.Clone(inherited)
	maps.Copy(merged, own)
	return merged
}

func (a *attempt) hasContext() bool { return a.extra != nil && a.extra.ctx != nil }

// context returns the job's context. It is made at the first call, because it
// costs several allocations and many jobs never ask.
func (a *attempt) context() context.Context {
	extra := a.ensureExtra()
	if extra.ctx != nil {
		return extra.ctx
	}
	ctx, cancel := context.WithCancelCause(a.newJobContext())
	extra.ctx = ctx
	extra.cancelCtx = cancel
	if a.timeout > 0 {
		withDeadline, stopDeadline := context.WithDeadlineCause(ctx, extra.deadline, ErrTimeout)
		extra.ctx = withDeadline
		extra.cancelCtx = func(cause error) {
			cancel(cause) // first, or the cause would be context.Canceled
			stopDeadline()
		}
	}
	a.interruptContext()
	return extra.ctx
}

// interruptContext passes an interruption on to the job's context, if there are
// both. At a timeout the context is left to expire by itself, so that callees see
// DeadlineExceeded and not Canceled.
func (a *attempt) interruptContext() {
	if a.hasContext() && a.cause != nil && !isTimeout(a.cause) {
		a.extra.cancelCtx(a.cause)
	}
}
