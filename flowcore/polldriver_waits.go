package flowcore

import (
	"iter"
	"math"
	"time"
)

// A coroutine executes attempts for a PollDriver, one after another, and is
// idle in between. Only one of the loop and its coroutines runs at a time. Each
// holds the driver's lock when it switches, and the other takes the lock over.
type coroutine struct {
	driver  *PollDriver
	attempt *attempt // nil while idle
	parked  bool     // it waits for unblock

	// resume switches from the loop to the coroutine, and yield switches back.
	resume func() (goexited, ok bool)
	yield  func(goexited bool) (resumed bool)
	stop   func()
}

// switchTo runs c until it parks or has nothing more to do.
func (d *PollDriver) switchTo(c *coroutine) {
	d.running = c
	goexited, _ := c.resume()
	if goexited {
		d.woken = append(d.woken, d.coroutineFor(c.attempt)) // to finish the attempt
		// Letting the Goexit finish also ends the goroutine that resumed the
		// coroutine, so that must not be the loop.
		go c.stop()
	}
}

// coroutineFor gives a to the coroutine that became idle last, whose stack is the most
// likely to be in the cache, or else to a new one.
func (d *PollDriver) coroutineFor(a *attempt) *coroutine {
	if last := len(d.idle) - 1; last >= 0 {
		c := d.idle[last]
		d.idle = d.idle[:last]
		c.attempt = a
		return c
	}
	c := &coroutine{driver: d, attempt: a}
	c.resume, c.stop = iter.Pull(c.serve)
	return c
}

// serve is the body of a coroutine.
func (c *coroutine) serve(yield func(bool) bool) {
	d := c.driver
	c.yield = yield
	defer c.yieldAfterGoexit()
	for {
		d.mu.Unlock()
		c.attempt.execute(&d.contender)
		d.active--

		if d.mayStartJob() { // the next job can have this coroutine without a switch
			c.attempt = d.takeUnstarted()
			continue
		}
		c.attempt = nil
		d.idle = append(d.idle, c)
		resumed := c.yield(false)
		if !resumed {
			return // the driver is closed
		}
	}
}

// yieldAfterGoexit is deferred. If a job's runtime.Goexit is ending c, it yields before
// the Goexit can reach the loop. The job ran unlocked, so this takes the lock for the switch.
func (c *coroutine) yieldAfterGoexit() {
	if c.attempt != nil && c.attempt.goexited {
		c.driver.mu.Lock()
		c.attempt.goexited = false
		c.yield(true)
	}
}

// park gives control to the loop until c is unblocked. Several things can do
// that, so the caller must check what it was waiting for.
func (c *coroutine) park() {
	c.parked = true
	c.attempt.wait.blocker = c
	c.yield(false)
	c.attempt.wait.blocker = nil
}

// unblock queues c to go on. It does nothing if c is not parked.
func (c *coroutine) unblock() {
	if c.parked {
		c.parked = false
		c.driver.woken = append(c.driver.woken, c)
		c.driver.wakeLoop()
	}
}

func (d *PollDriver) delay(j Job, delay time.Duration) error {
	a := j.attempt
	d.mu.Lock()
	defer d.mu.Unlock()
	elapsed := false
	t := d.unblockAfter(delay, &elapsed)
	defer t.stop()
	for !elapsed {
		if a.cause != nil {
			return a.cause
		}
		d.running.park()
	}
	return nil
}

// unblockAfter sets *elapsed after the delay, and unblocks the coroutine that has called it.
func (d *PollDriver) unblockAfter(delay time.Duration, elapsed *bool) timer {
	c := d.running
	return d.after(delay, func() {
		*elapsed = true
		c.unblock()
	})
}

// A blockingCall is a Job.Blocking that runs on a goroutine while its job is
// parked. The job reads the results only once it has seen done.
type blockingCall struct {
	done     bool // guarded by the driver's lock
	err      error
	panicked *PanicError
}

// blocking waits for the call even if the job is interrupted. The call learns of that
// through its context.
func (d *PollDriver) blocking(call func() error) error {
	c := d.running // the loop cannot change it while this job runs
	result := new(blockingCall)
	go func() {
		returned := false
		defer func() {
			if !returned {
				result.panicked = newPanicError(recover())
			}
			d.mu.Lock()
			result.done = true
			c.unblock()
			d.mu.Unlock()
		}()
		result.err = call()
		returned = true
	}()
	d.mu.Lock()
	for !result.done {
		c.park()
	}
	d.mu.Unlock()
	if result.panicked != nil {
		panic(result.panicked) // unwind the job, as on the goroutine driver
	}
	return result.err
}

// forever is the poller's timeout when no timer is set.
const forever time.Duration = -1

// A timerQueue holds a PollDriver's timers, under the driver's lock. The first
// of them becomes the poller's timeout, which is finer than Go's own timers.
type timerQueue struct {
	epoch  time.Time // what the timers' times count from
	timers minHeap[*pollTimer]
	added  uint64
}

type pollTimer struct {
	queue     *timerQueue
	due       time.Duration
	order     uint64 // timers that are due together fire in the order they were added
	heapIndex int    // notInHeap once it has fired or is stopped
	fire      func()
}

func (q *timerQueue) now() time.Duration { return time.Since(q.epoch) }

func (q *timerQueue) add(delay time.Duration, fire func()) *pollTimer {
	now := q.now()
	delay = min(delay, math.MaxInt64-now) // so that the longest delay does not wrap into the past
	q.added++
	t := &pollTimer{queue: q, due: now + delay, order: q.added, fire: fire}
	q.timers.push(t)
	return t
}

// untilNext returns the time until the first timer is due, or forever.
func (q *timerQueue) untilNext() time.Duration {
	if len(q.timers) == 0 {
		return forever
	}
	return max(0, q.timers[0].due-q.now())
}

// fireDue reads the clock once, so that timers that set timers cannot keep it going.
func (q *timerQueue) fireDue() {
	if len(q.timers) == 0 {
		return
	}
	now := q.now()
	for len(q.timers) > 0 && q.timers[0].due <= now {
		q.timers.pop().fire()
	}
}

func (t *pollTimer) stop() {
	if t.heapIndex != notInHeap {
		t.queue.timers.remove(t.heapIndex)
	}
}

func (t *pollTimer) setHeapIndex(i int) { t.heapIndex = i }

func (t *pollTimer) before(other *pollTimer) bool {
	if t.due != other.due {
		return t.due < other.due
	}
	return t.order < other.order
}
