package flowcore

import "iter"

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
	c.attempt.wait.set(c)
	c.yield(false)
	c.attempt.wait.set(nil)
}

// unblock queues c to go on. It does nothing if c is not parked.
func (c *coroutine) unblock() {
	if c.parked {
		c.parked = false
		c.driver.woken = append(c.driver.woken, c)
		c.driver.wakeLoop()
	}
}
