package flowcore

import "iter"

// attemptOnPoller is an attempt's state on a PollDriver, under the driver's lock.
type attemptOnPoller struct {
	coroutine *coroutine // nil until the attempt starts
	parked    bool       // and so in none of the driver's queues
}

// A coroutine executes attempts for a PollDriver, one after another, and is
// idle in between. Only one of the loop and its coroutines runs at a time. Each
// holds the driver's lock when it switches, and the other takes the lock over.
type coroutine struct {
	attempt *attempt // nil while idle

	// resume switches from the loop to the coroutine, and yield switches back.
	resume func() (goexited, ok bool)
	yield  func(goexited bool) (resumed bool)
	stop   func()
}

// switchTo runs a until its coroutine parks or has nothing more to do.
func (d *PollDriver) switchTo(a *attempt) {
	c := a.coroutine
	if c == nil {
		c = d.takeCoroutine()
		c.attempt = a
	}
	goexited, _ := c.resume()
	if goexited {
		// Letting the Goexit finish also ends the goroutine that resumed the
		// coroutine, so that must not be the loop.
		go c.stop()
	}
}

// takeCoroutine returns the one that became idle last, whose stack is the most
// likely to be in the cache, or else a new one.
func (d *PollDriver) takeCoroutine() *coroutine {
	if len(d.idle) == 0 {
		return d.newCoroutine()
	}
	last := len(d.idle) - 1
	c := d.idle[last]
	d.idle = d.idle[:last]
	return c
}

func (d *PollDriver) newCoroutine() *coroutine {
	c := new(coroutine)
	c.resume, c.stop = iter.Pull(func(yield func(bool) bool) {
		c.yield = yield
		d.serve(c)
	})
	return c
}

// serve is the body of a coroutine.
func (d *PollDriver) serve(c *coroutine) {
	defer d.handOverAfterGoexit(c)
	for {
		a := c.attempt
		a.coroutine = c
		d.mu.Unlock()
		a.execute(&d.contender)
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

// handOverAfterGoexit is deferred. If a job's Goexit is ending c, it queues the
// attempt for another coroutine to end, and yields before the Goexit can reach
// the loop. The job ran unlocked, so this takes the lock for the switch.
func (d *PollDriver) handOverAfterGoexit(c *coroutine) {
	a := c.attempt
	if a == nil || !a.goexited {
		return
	}
	d.mu.Lock()
	a.goexited = false
	a.coroutine = nil
	d.woken.push(a)
	c.yield(true)
}

// park gives control to the loop until a is unparked. Several things can unpark
// it, so the caller must check what it was waiting for.
func (d *PollDriver) park(a *attempt) {
	a.parked = true
	a.coroutine.yield(false)
}

// unpark does nothing if a is not parked.
func (d *PollDriver) unpark(a *attempt) {
	if a.parked {
		a.parked = false
		d.woken.push(a)
		d.wakeLoop()
	}
}
