package flowcore

import (
	"slices"
	"time"
)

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
