package runners

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
	"github.com/flowbench/flowbench/runners/internal/exchange"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// A Session is one runner, set up for one scenario with a responder of its own.
// It is not safe for concurrent use.
type Session struct {
	responder *sockets.Responder
	work      *Work
	instance  Instance
	allowed   time.Duration // for one run, by the watchdog
	warnings  []string      // that hold for every run
	broken    bool          // a run failed or was interrupted, and the sockets are no good

	// Kept between runs, so that the harness makes no garbage for them to collect.
	stopwatch stopwatch
	report    sockets.Report
	auditor   audit.Auditor
	record    Record
}

// Close releases the runner, the sockets and the responder.
func (s *Session) Close() error { return errors.Join(s.instance.close(), s.responder.Close()) }

// Run does the work once, timed, and then audits it. The record is valid until
// the next call. If ctx ends, Run returns its error with the record so far.
// After any error the session can only be closed.
func (s *Session) Run(ctx context.Context) (*Record, error) {
	if s.broken {
		return nil, errors.New("the session's last run failed or was interrupted; open another")
	}
	s.broken = true // until this run is known to be good

	runCtx, dog := startWatchdog(ctx, s.responder, s.allowed)
	s.reset(dog.abort)
	s.stopwatch.start()
	runErr := s.doWork(runCtx)
	s.stopwatch.stop(&s.record)
	abortErr := dog.Stop()

	interruption := ctx.Err()
	if interruption != nil {
		abortErr = nil // the caller's cancel is no fault
	}
	// The first is the likeliest cause of the others: a dead responder breaks
	// the sockets, and an abort makes the runner fail.
	responderErr := s.responder.Drain(&s.report)
	if err := cmp.Or(responderErr, abortErr, runErr, s.work.book.Err()); err != nil {
		return nil, err
	}
	s.fillRecord()
	if err := s.audit(interruption != nil); err != nil {
		return nil, err
	}
	s.broken = interruption != nil
	return &s.record, interruption
}

// reset does what can be done before the timer starts.
func (s *Session) reset(abort func(cause error)) {
	w := s.work
	w.client.Reset()
	if w.tracker != nil {
		tracker.Reset(w.tracker)
	}
	if w.flow != nil {
		w.flow.Reset(abort)
	}
}

// doWork is the part of a run that is timed.
func (s *Session) doWork(ctx context.Context) error {
	w := s.work
	w.book.Reset() // restarts its clock, so that the entries' times count from the stopwatch's start
	cutShort, err := s.runTasks(ctx)
	if err != nil || w.Plan().Summary == nil {
		return err
	}
	summary, err := w.client.Summarize(ctx, s.stopwatch.started, cutShort)
	if err != nil {
		return err
	}
	_, err = w.book.Record(summary)
	return err
}

// runTasks calls the runner, and reports whether the run was cut short.
func (s *Session) runTasks(ctx context.Context) (cutShort bool, err error) {
	w := s.work
	if w.tracker != nil {
		tracker.Begin(ctx, w.tracker)
		return tracker.Conclude(w.tracker, s.instance.Run(ctx))
	}
	err = s.instance.Run(ctx)
	return w.flow != nil && w.flow.CutShort, err
}

func (s *Session) fillRecord() {
	w := s.work
	r := &s.record
	r.Plan = w.Plan()
	r.Totals = w.book.Totals()
	r.Attempts = w.book.AppendEntries(r.Attempts[:0])
	r.ResponderCPU = s.report.CPU
	r.Warnings = append(r.Warnings[:0], s.warnings...)
	if w.flow != nil {
		r.Backend = w.flow.Backend()
		r.Review = w.flow.Review
	}
}

// audit checks the record, and adds the findings to it.
func (s *Session) audit(interrupted bool) error {
	r := &s.record
	findings, err := s.auditor.Check(r.Plan, audit.Record{
		Totals:      r.Totals,
		Attempts:    r.Attempts,
		Traffic:     s.work.client.Traffic,
		Opened:      s.stopwatch.started,
		Interrupted: interrupted,
		WarmUp:      s.work.client.WarmingUp,
	}, s.report.Calls)
	if err != nil {
		return err
	}
	r.Refused = findings.Refused
	r.Intake = findings.Intake
	r.Lateness = findings.Lateness
	r.Latency = findings.Latency
	if findings.Warning != "" {
		r.Warnings = append(r.Warnings, findings.Warning)
	}
	return nil
}

// Open starts a responder and prepares the runner for a scenario's plan. The error is a
// [SkipError] if the runner cannot take part.
func Open(r Runner, plan *fixtures.Plan) (*Session, error) {
	responder, err := sockets.Start()
	if err != nil {
		return nil, err
	}
	session, err := open(responder, r, plan)
	if err != nil {
		return nil, errors.Join(err, responder.Close())
	}
	return session, nil
}

func open(responder *sockets.Responder, r Runner, asWritten *fixtures.Plan) (*Session, error) {
	plan, err := planFor(r, asWritten)
	if err != nil {
		return nil, err
	}
	client, err := exchange.Connect(responder, plan)
	if errors.Is(err, sockets.ErrDescriptorLimit) {
		return nil, Skip("%v", err)
	}
	if err != nil {
		return nil, err
	}
	work := &Work{client: client, book: ledger.New(plan.Scenario.Rates)}
	instance, err := r.Prepare(work)
	if err := instance.check(r, err); err != nil {
		return nil, err
	}

	s := &Session{responder: responder, work: work, instance: instance, allowed: timeAllowed(plan)}
	if difference := audit.Difference(plan.Ideal.Totals, asWritten.Ideal.Totals); difference != "" {
		s.warnings = []string{"one task at a time is different work here: " + difference}
	}
	return s, nil
}

// planFor returns the plan that the runner is held to.
func planFor(r Runner, plan *fixtures.Plan) (*fixtures.Plan, error) {
	if _, serial := r.(Serial); !serial || plan.Scenario.Limit == 1 {
		return plan, nil
	}
	limited := *plan.Scenario
	limited.Limit = 1
	return limited.Plan()
}

// A Record is what happened in one run.
type Record struct {
	// Plan is what the runner was held to. It is nil for a dispatch.
	Plan *fixtures.Plan
	// Backend is what a flow runner's driver waited with.
	Backend string

	// These cover the whole process while the timer ran. The responder is
	// another process.
	Wall, CPU     time.Duration
	Allocs, Bytes uint64

	Totals   ledger.Totals
	Attempts []ledger.Entry
	// Refused counts the calls that a capacity or a rate limit turned away.
	Refused int64
	Review  *flowcore.DecisionStats

	// These have an element for each reply that a task read. Intake is from the
	// attempt's start to the responder reading its request. Lateness is from the
	// reply being due to its being written, and Latency from then to the
	// attempt's end.
	Intake, Lateness, Latency []time.Duration
	ResponderCPU              time.Duration

	// Warnings say how the run's totals differ from the simulator's, where
	// timing or a [Serial] runner's limit explains it.
	Warnings []string
}

// A stopwatch measures one run's time and allocations. Reading the allocations
// stops the world, so it is done outside both clocks.
type stopwatch struct {
	before, after runtime.MemStats
	cpu           time.Duration
	started       time.Duration // on the clock of sockets.Now
}

func (s *stopwatch) start() {
	runtime.ReadMemStats(&s.before)
	s.cpu = sockets.CPUTime()
	s.started = sockets.Now()
}

// stop writes the measurements to the record.
func (s *stopwatch) stop(r *Record) {
	r.Wall = sockets.Now() - s.started
	r.CPU = sockets.CPUTime() - s.cpu
	runtime.ReadMemStats(&s.after)
	r.Allocs = s.after.Mallocs - s.before.Mallocs
	r.Bytes = s.after.TotalAlloc - s.before.TotalAlloc
}
