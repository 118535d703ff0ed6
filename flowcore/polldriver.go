package flowcore

import (
	"cmp"
	"slices"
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

// A loopState says where the loop is, and so how to wake it.
type loopState uint8

const (
	loopRunning  loopState = iota // it will look for work before it waits again
	loopSleeping                  // on stateChanged
	loopPolling                   // in the poller's Wait
	loopWaking                    // the same, and Wake has been called
)

// Jobs start in batches, with a poll after each. So a burst of them keeps no
// reply waiting for long, and a job that is answered at once ends while its
// memory is still in the cache, and leaves its coroutine to the next. The batch
// grows while polls find nothing, since with select and poll they are not cheap.
const (
	smallestBatch = 32
	largestBatch  = 512
)

// loop is the driver's goroutine, and takes the lock itself. Callers never
// run a job in its place: resuming a coroutine is fatal on a goroutine that has
// locked its OS thread.
func (d *PollDriver) loop() {
	defer close(d.stopped)
	d.mu.Lock()
	batch := smallestBatch
	for {
		d.runJobs(batch)
		if d.closing && d.active == 0 {
			break
		}
		backlog := d.unstarted.len > 0
		d.wait()
		d.timers.fireDue() // after the descriptors: a reply that is there beats its timeout
		if backlog && len(d.woken) == 0 {
			batch = min(2*batch, largestBatch)
		} else {
			batch = smallestBatch
		}
	}
	d.mu.Unlock()
	for _, c := range d.idle {
		c.stop()
	}
}

// runJobs resumes the jobs that are woken, and starts at most batch new ones.
// A job that is woken meanwhile waits for the next round, so that jobs that keep
// waking each other cannot keep the loop from polling.
func (d *PollDriver) runJobs(batch int) {
	d.startsLeft = batch
	woken := d.woken
	for _, c := range woken {
		d.switchTo(c)
	}
	d.woken = slices.Delete(d.woken, 0, len(woken))
	for d.mayStartJob() {
		d.switchTo(d.coroutineFor(d.takeUnstarted()))
	}
}

func (d *PollDriver) mayStartJob() bool { return d.unstarted.len > 0 && d.startsLeft > 0 }

func (d *PollDriver) takeUnstarted() *attempt {
	d.startsLeft--
	return d.unstarted.pop()
}

// wait blocks until there is something to do, and wakes the jobs whose
// descriptors are ready.
func (d *PollDriver) wait() {
	var timeout time.Duration // none, if a job is ready to run
	if d.unstarted.len == 0 && len(d.woken) == 0 {
		timeout = d.timers.untilNext()
	}
	switch {
	case d.ioWaiters == 0 && timeout == 0:
		// There is work, and no job that a poll could wake.
	case d.ioWaiters == 0 && timeout == forever:
		d.sleep()
	case d.pollerWanted > 0:
		d.sleep() // until leavePoller has returned
	case d.err == nil:
		d.poll(timeout)
	case timeout != 0:
		d.sleep() // every run is cancelled, so no descriptor or timer matters
	}
}

// sleep unlocks until wakeLoop is called. It costs no system call of the poller.
func (d *PollDriver) sleep() {
	d.state = loopSleeping
	d.stateChanged.Wait()
	d.state = loopRunning
}

// poll unlocks while it waits in the poller.
func (d *PollDriver) poll(timeout time.Duration) {
	d.state = loopPolling
	d.mu.Unlock()
	events, err := d.poller.Wait(timeout)
	d.mu.Lock()
	d.state = loopRunning
	if d.pollerWanted > 0 {
		d.stateChanged.Broadcast()
	}
	for _, event := range events {
		d.dispatch(event)
	}
	if err != nil {
		d.abort(err)
	}
}

// wakeLoop makes the loop look for work again.
func (d *PollDriver) wakeLoop() {
	switch d.state {
	case loopSleeping:
		d.state = loopRunning
		d.stateChanged.Broadcast()
	case loopPolling:
		d.state = loopWaking
		_ = d.poller.Wake() // a broken poller shows in Wait
	case loopRunning, loopWaking:
	}
}

// leavePoller gets the loop out of the poller's Wait, unlocking meanwhile. The
// caller then has the poller to itself for as long as it keeps the lock.
func (d *PollDriver) leavePoller() {
	d.pollerWanted++
	for d.state == loopPolling || d.state == loopWaking {
		d.wakeLoop()
		d.stateChanged.Wait()
	}
	d.pollerWanted--
	d.wakeLoop() // it may have gone to sleep to stay out
}
