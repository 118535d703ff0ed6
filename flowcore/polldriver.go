package flowcore

import (
	"cmp"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore/poller"
)

// A PollDriver runs one job at a time on a loop around a poller, across all
// the runs that share it. Its jobs need no locks among themselves, and a job
// that blocks or computes for long holds up all the others. An attempt is
// billed and timed from its pull, so one that waits for its turn can time out.
//
// Jobs are coroutines, so one must not wait while it has locked its OS thread.
// The driver keeps as many as were ever needed at once until it is closed.
type PollDriver struct {
	// mu is also the lock of every run on the driver. It is held whenever
	// control passes between the loop and a coroutine.
	mu      sync.Mutex
	changed sync.Cond
	poller  poller.Poller

	runs    map[*run]struct{}
	fresh   attemptQueue // not yet entered
	woken   attemptQueue
	active  int // attempts launched and not ended
	turns   int // fresh jobs that may yet start before the next poll
	idle    []*coroutine
	timers  timerHeap
	handles []*Handle // by descriptor
	waiters int       // jobs parked on a handle

	state   loopState
	pausers int   // callers waiting to have the poller to themselves
	err     error // set once closed or broken
	closing bool
	stopped chan struct{}
}

type loopState uint8

const (
	running  loopState = iota
	sleeping           // on changed
	polling            // in the poller's Wait
	waking             // the same, and Wake has been called
)

// Fresh jobs start in batches, with a poll after each. So a burst of them keeps
// no reply waiting for long, and a job that is answered at once ends while its
// memory is still in the cache, and leaves its coroutine to the next. The batch
// grows while polls find nothing, since with select and poll they are not cheap.
const leastBatch, mostBatch = 32, 512

// NewPollDriver starts a driver on p, which it will close. With nil it uses
// the best back end that this system has.
func NewPollDriver(p poller.Poller) (*PollDriver, error) {
	if p == nil {
		var err error
		if p, err = poller.New(poller.Best); err != nil {
			return nil, err
		}
	}
	d := &PollDriver{poller: p, runs: map[*run]struct{}{}, stopped: make(chan struct{})}
	d.changed.L = &d.mu
	d.timers.epoch = time.Now()
	go d.loop()
	return d, nil
}

// Name returns the poller's back end, such as "epoll".
func (d *PollDriver) Name() string { return d.poller.Name() }

// Close cancels the runs on the driver, waits for their jobs and releases the
// poller. It leaves registered connections open. A job must not call it.
func (d *PollDriver) Close() error {
	d.mu.Lock()
	again := d.closing
	d.closing = true
	d.abort(ErrClosed)
	d.mu.Unlock()
	<-d.stopped
	if again {
		return nil
	}
	return d.poller.Close()
}

func (d *PollDriver) abort(err error) {
	d.err = cmp.Or(d.err, err)
	for r := range d.runs {
		r.cancel(&cancellation{reason: d.err})
		r.settle()
	}
	d.rouse()
}

func (d *PollDriver) engine() engine     { return d }
func (d *PollDriver) mutex() *sync.Mutex { return &d.mu }
func (d *PollDriver) unlock()            { d.mu.Unlock() }
func (d *PollDriver) detach(r *run)      { delete(d.runs, r) }

func (d *PollDriver) attach(r *run) error {
	d.runs[r] = struct{}{}
	return d.err
}

func (d *PollDriver) launch(a *attempt) {
	d.active++
	d.fresh.push(a)
	d.rouse()
}

func (d *PollDriver) after(delay time.Duration, fire func()) timer {
	d.rouse()
	return d.timers.add(delay, fire)
}

// rouse makes the loop look again.
func (d *PollDriver) rouse() {
	switch d.state {
	case sleeping:
		d.state = running
		d.changed.Broadcast()
	case polling:
		d.state = waking
		_ = d.poller.Wake() // a broken poller shows in Wait
	case running, waking:
	}
}

func (d *PollDriver) loop() {
	defer close(d.stopped)
	d.mu.Lock()
	for batch := leastBatch; ; {
		d.turns = batch
		for range d.woken.len {
			d.switchTo(d.woken.pop())
		}
		for d.turns > 0 && d.fresh.len > 0 {
			d.turns--
			d.switchTo(d.fresh.pop())
		}
		if d.closing && d.active == 0 {
			break
		}
		backlog := d.fresh.len > 0
		d.wait()
		d.timers.fire() // after the descriptors: a reply that is there beats its timeout
		if batch = min(2*batch, mostBatch); d.woken.len > 0 || !backlog {
			batch = leastBatch
		}
	}
	d.mu.Unlock()
	for _, c := range d.idle {
		c.stop()
	}
}

// wait blocks until there is something to do, and makes those jobs ready.
func (d *PollDriver) wait() {
	timeout := time.Duration(0)
	if d.fresh.len+d.woken.len == 0 {
		timeout = d.timers.next()
	}
	switch {
	case d.waiters == 0 && timeout == 0:
	case d.waiters == 0 && timeout < 0, d.pausers > 0, d.err != nil && timeout != 0:
		d.state = sleeping
		d.changed.Wait()
		d.state = running
	case d.err == nil:
		d.state = polling
		d.mu.Unlock()
		events, err := d.poller.Wait(timeout)
		d.mu.Lock()
		d.state = running
		if d.pausers > 0 {
			d.changed.Broadcast()
		}
		for _, event := range events {
			d.dispatch(event)
		}
		if err != nil {
			d.abort(err)
		}
	}
}

// pause returns, still locked, once the loop is out of the poller.
func (d *PollDriver) pause() {
	d.pausers++
	for d.state == polling || d.state == waking {
		d.rouse()
		d.changed.Wait()
	}
	d.pausers--
	d.rouse()
}
