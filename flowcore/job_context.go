package flowcore

import (
	"cmp"
	"context"
	"maps"

	"github.com/flowbench/flowbench/ledger"
)

// A jobContext is the link in a job's context that says whose it is. It can outlive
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
	return book != nil && book.Holds(c.job.serial)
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
	if key == (ledger.SponsorKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// jobOf returns the job that ctx comes from, or nil.
func jobOf(ctx context.Context) *jobContext {
	c, _ := ctx.Value(ledger.SponsorKey{}).(*jobContext)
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
