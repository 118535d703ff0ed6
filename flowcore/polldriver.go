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
	// mu guards the driver and its handles, and is also the lock of every run on
	// it. It is held whenever control passes between the loop and a coroutine, and
	// released while a job's own code runs and while the loop waits. Unexported
	// methods expect it to be held, except the engine's waits and where they say so.
	mu sync.Mutex
	// The loop waits in poller without the lock. So before a Watch, anyone but the
	// loop and its coroutines must call leavePoller.
	poller poller.Poller

	runs map[*scheduler]struct{}

	unstarted  attemptQueue // launched, and without a coroutine yet
	woken      []*coroutine // ready to go on, oldest first
	running    *coroutine   // the one that the loop has resumed last
	active     int          // attempts that are launched and have not ended
	startsLeft int          // how many more may start before the next poll
	idle       []*coroutine
	contender  contender // whichever coroutine is running; only that one uses it

	timers    timerQueue
	handles   []*Handle // by descriptor; nil where there is none
	ioWaiters int       // jobs parked on a handle

	state        loopState
	stateChanged sync.Cond // wakes the sleeping loop, and those in leavePoller
	pollerWanted int       // callers in leavePoller

	err     error // why no run can go on: ErrClosed, or the poller's error
	closing bool
	stopped chan struct{} // closed when the loop has ended
}

// NewPollDriver starts a driver on p, which it will close. With nil it uses
// the best back end that this system has.
func NewPollDriver(p poller.Poller) (*PollDriver, error) {
	if p == nil {
		best, err := poller.New(poller.Best)
		if err != nil {
			return nil, err
		}
		p = best
	}
	d := &PollDriver{
		poller:  p,
		runs:    map[*scheduler]struct{}{},
		timers:  timerQueue{epoch: time.Now()},
		stopped: make(chan struct{}),
	}
	d.stateChanged.L = &d.mu
	go d.loop()
	return d, nil
}

// Name returns the poller's back end, such as "epoll".
func (d *PollDriver) Name() string { return d.poller.Name() }

// Close cancels the runs on the driver, waits for their jobs and releases the
// poller. It leaves registered connections open. A job must not call it.
func (d *PollDriver) Close() error {
	d.mu.Lock()
	wasClosing := d.closing
	d.closing = true
	d.abort(ErrClosed)
	d.mu.Unlock()

	<-d.stopped
	if wasClosing {
		return nil
	}
	return d.poller.Close()
}

// abort cancels every run on the driver, and through attach all later ones.
func (d *PollDriver) abort(err error) {
	d.err = cmp.Or(d.err, err)
	for s := range d.runs {
		s.cancel(&cancellation{reason: d.err})
		s.schedule()
	}
	d.wakeLoop()
}

// The driver is itself the engine of all its runs.

func (d *PollDriver) engine() engine      { return d }
func (d *PollDriver) mutex() *sync.Mutex  { return &d.mu }
func (d *PollDriver) detach(s *scheduler) { delete(d.runs, s) }

func (d *PollDriver) attach(s *scheduler) error {
	d.runs[s] = struct{}{}
	return d.err
}

func (d *PollDriver) launch(a *attempt) {
	d.active++
	d.unstarted.push(a)
}

// unlock wakes the loop, which launch leaves to it. If the caller awaits next, the loop can
// then take over its thread. Woken earlier, it would only wait for the lock on another one.
func (d *PollDriver) unlock() {
	if d.state != loopRunning && d.unstarted.len > 0 {
		d.wakeLoop()
	}
	d.mu.Unlock()
}

func (d *PollDriver) after(delay time.Duration, fire func()) timer {
	d.wakeLoop() // it may be waiting with a longer timeout
	return d.timers.add(delay, fire)
}
