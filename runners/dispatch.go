package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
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

	ran  []int32
	book *ledger.Ledger // if the runner keeps one

	// Counting the jobs in flight would cost more than they do, so only the warm-up does.
	counting       bool
	inFlight, over atomic.Int32
}

// Job does job i.
func (d *Dispatch) Job(i int) {
	d.ran[i]++
	if d.counting {
		d.count()
	}
}

func (d *Dispatch) count() {
	if int(d.inFlight.Add(1)) > d.Limit {
		d.over.Add(1)
	}
	runtime.Gosched() // let the runner start more, if it will
	d.inFlight.Add(-1)
}

// A DispatchSession is a [Session] for a dispatch.
type DispatchSession struct {
	dispatch Dispatch
	instance Instance
	meter    meter
	record   Record
}

// OpenDispatch prepares the runner. The error is a [SkipError] if that is no
// [Dispatcher].
func OpenDispatch(r Runner, jobs, limit int) (_ *DispatchSession, err error) {
	if jobs < 1 || limit < 1 {
		return nil, fmt.Errorf("a dispatch of %d jobs at limit %d is not possible; use 1 or more of each", jobs, limit)
	}
	dispatcher, ok := r.(Dispatcher)
	if !ok {
		return nil, Skip("it only waits for sockets, and has no scheduler for jobs")
	}
	s := &DispatchSession{dispatch: Dispatch{Jobs: make([]int, jobs), Limit: limit, ran: make([]int32, jobs)}}
	for i := range jobs {
		s.dispatch.Jobs[i] = i
	}
	if s.instance, err = dispatcher.PrepareDispatch(&s.dispatch); err != nil {
		return nil, err
	}
	return s, nil
}

// Close releases the runner.
func (s *DispatchSession) Close() error { return s.instance.close() }

// WarmUp makes a run that also checks the limit.
func (s *DispatchSession) WarmUp(ctx context.Context) error {
	d := &s.dispatch
	d.counting = true
	_, err := s.Run(ctx)
	d.counting = false
	if d.over.Swap(0) > 0 {
		return errors.Join(err, wrong("it ran more than the limit of %d jobs at once", d.Limit))
	}
	return err
}

// Run is like [Session.Run].
func (s *DispatchSession) Run(ctx context.Context) (*Record, error) {
	d := &s.dispatch
	clear(d.ran)
	if d.book != nil {
		d.book.Reset()
	}
	err := s.meter.measure(&s.record, func(time.Duration) error { return s.instance.Run(ctx) })
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	for i, times := range d.ran {
		if times != 1 {
			return nil, wrong("it ran job %d %d times", i, times)
		}
	}
	if d.book != nil {
		n := int64(len(d.Jobs))
		want := ledger.Totals{Completed: n, Cost: ledger.Money(5 * n), Events: ledger.Events{Push: n, Pull: n, Async: n, Pop: n, Complete: n}}
		s.record.Totals = d.book.Totals()
		if difference := differ(s.record.Totals, want); difference != "" {
			return nil, wrong("%s", difference)
		}
	}
	return &s.record, nil
}

// PrepareDispatch bills each job and its events to a totals-only ledger.
func (f flow) PrepareDispatch(d *Dispatch) (Instance, error) {
	driver, closeDriver, err := f.driver()
	if err != nil {
		return Instance{}, err
	}
	d.book = ledger.NewTotalsOnly(ledger.Rates{PerAttempt: 1, Push: 1, Pull: 1, Async: 1, Pop: 1})
	jobs := flowcore.New(flowcore.Stage[int, struct{}]{
		Strategy: flowcore.MaxInFlight(d.Limit, flowcore.FIFO()),
		Job: func(_ flowcore.Job, i int) (struct{}, error) {
			d.Job(i)
			return struct{}{}, nil
		},
	})
	return Instance{Close: closeDriver, Run: func(ctx context.Context) error {
		run := jobs.Start(ctx, flowcore.Config{Driver: driver, Ledger: d.book}, nil)
		return errors.Join(run.PushAll(d.Jobs), run.Await())
	}}, nil
}
