package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// A Dispatcher is a runner that can also schedule plain jobs, with no I/O.
type Dispatcher interface {
	Runner
	// PrepareDispatch is like Prepare. Each run of the instance must call
	// [Dispatch.Job] once for each element of Jobs, at most Limit at a time.
	PrepareDispatch(d *Dispatch) (Instance, error)
}

// A Dispatch is a number of trivial jobs.
type Dispatch struct {
	Jobs  []int // 0, 1, 2 and so on; do not change them
	Limit int

	runs []int32        // by job, how often it has run
	book *ledger.Ledger // nil unless the runner keeps one

	// Counting the jobs in flight costs more than the jobs do, so only the
	// warm-up counts them.
	warmUp    bool
	inFlight  atomic.Int32
	overLimit atomic.Bool
}

// Job does job i.
func (d *Dispatch) Job(i int) {
	d.runs[i]++
	if d.warmUp {
		d.countInFlight()
	}
}

func (d *Dispatch) countInFlight() {
	inFlight := d.inFlight.Add(1)
	if int(inFlight) > d.Limit {
		d.overLimit.Store(true)
	}
	runtime.Gosched() // let the runner start more, if it will
	d.inFlight.Add(-1)
}

// dispatchRates put a price on every job and event, so that billing them is
// part of what is timed.
var dispatchRates = ledger.Rates{PerAttempt: 1, Push: 1, Pull: 1, Async: 1, Pop: 1}

// openLedger returns a ledger for the runner to bill the jobs to. Each run's
// totals are then audited.
func (d *Dispatch) openLedger() *ledger.Ledger {
	d.book = ledger.NewTotalsOnly(dispatchRates)
	return d.book
}

// A DispatchSession is a [Session] for a dispatch.
type DispatchSession struct {
	dispatch  Dispatch
	instance  Instance
	stopwatch stopwatch
	record    Record
}

// OpenDispatch prepares the runner. The error is a [SkipError] if that is no
// [Dispatcher].
func OpenDispatch(r Runner, jobs, limit int) (*DispatchSession, error) {
	if jobs < 1 || limit < 1 {
		return nil, fmt.Errorf("a dispatch of %d jobs at limit %d is not possible; use 1 or more of each", jobs, limit)
	}
	dispatcher, ok := r.(Dispatcher)
	if !ok {
		return nil, Skip("it only waits for sockets, and has no scheduler for jobs")
	}
	s := &DispatchSession{dispatch: Dispatch{Jobs: make([]int, jobs), Limit: limit, runs: make([]int32, jobs)}}
	for i := range jobs {
		s.dispatch.Jobs[i] = i
	}
	instance, err := dispatcher.PrepareDispatch(&s.dispatch)
	if err := instance.check(r, err); err != nil {
		return nil, err
	}
	s.instance = instance
	return s, nil
}

// Close releases the runner.
func (s *DispatchSession) Close() error { return s.instance.close() }

// WarmUp makes a run that also checks the limit.
func (s *DispatchSession) WarmUp(ctx context.Context) error {
	d := &s.dispatch
	d.overLimit.Store(false)
	d.warmUp = true
	_, err := s.Run(ctx)
	d.warmUp = false
	if d.overLimit.Load() {
		return errors.Join(err, audit.Wrong("it ran more than the limit of %d jobs at once", d.Limit))
	}
	return err
}

// Run is like [Session.Run], but has no record to return if ctx ends.
func (s *DispatchSession) Run(ctx context.Context) (*Record, error) {
	d := &s.dispatch
	clear(d.runs)
	if d.book != nil {
		d.book.Reset()
	}
	s.stopwatch.start()
	runErr := s.instance.Run(ctx)
	s.stopwatch.stop(&s.record)
	if err := cmp.Or(ctx.Err(), runErr); err != nil {
		return nil, err
	}

	if err := audit.CheckJobs(d.runs); err != nil {
		return nil, err
	}
	if d.book != nil {
		s.record.Totals = d.book.Totals()
		if err := audit.CheckJobTotals(s.record.Totals, len(d.Jobs), &dispatchRates); err != nil {
			return nil, err
		}
	}
	return &s.record, nil
}
