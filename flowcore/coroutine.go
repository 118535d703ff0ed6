package flowcore

import (
	"iter"
	"time"
)

// onPoller is an attempt's state on a PollDriver.
type onPoller struct {
	coroutine *coroutine // nil until the job is entered
	parked    bool
}

// A coroutine executes attempts for a PollDriver, one after another.
type coroutine struct {
	attempt *attempt
	resume  func() (exited, ok bool)
	yield   func(exited bool) bool
	stop    func()
}

// switchTo runs a until it parks or its coroutine has nothing more to do.
func (d *PollDriver) switchTo(a *attempt) {
	c := a.coroutine
	if c == nil {
		c = d.idleCoroutine()
		c.attempt = a
	}
	if exited, _ := c.resume(); exited {
		// Letting a Goexit finish ends whichever goroutine resumed it.
		go c.stop()
	}
}

func (d *PollDriver) idleCoroutine() *coroutine {
	if last := len(d.idle) - 1; last >= 0 {
		c := d.idle[last]
		d.idle = d.idle[:last]
		return c
	}
	c := new(coroutine)
	c.resume, c.stop = iter.Pull(func(yield func(bool) bool) {
		c.yield = yield
		d.serve(c)
	})
	return c
}

func (d *PollDriver) serve(c *coroutine) {
	defer func() {
		if a := c.attempt; a != nil && a.exited {
			d.mu.Lock()
			a.exited, a.coroutine = false, nil
			d.woken.push(a)
			c.yield(true)
		}
	}()
	for {
		a := c.attempt
		a.coroutine = c
		d.mu.Unlock()
		a.execute()
		d.active--

		// A job that has not begun can have this coroutine without a switch.
		if d.fresh.len > 0 && d.turns > 0 {
			d.turns--
			c.attempt = d.fresh.pop()
			continue
		}
		c.attempt = nil
		d.idle = append(d.idle, c)
		if !c.yield(false) {
			return
		}
	}
}

// park gives control to the loop until unpark. Wake-ups can be spurious.
func (d *PollDriver) park(a *attempt) {
	a.parked = true
	a.coroutine.yield(false)
}

func (d *PollDriver) unpark(a *attempt) {
	if a.parked {
		a.parked = false
		d.woken.push(a)
		d.rouse()
	}
}

func (d *PollDriver) interrupt(a *attempt) { d.unpark(a) }

// alarm unparks a after the delay, and sets *rung.
func (d *PollDriver) alarm(a *attempt, delay time.Duration, rung *bool) timer {
	return d.after(delay, func() {
		*rung = true
		d.unpark(a)
	})
}

func (d *PollDriver) delay(j Job, delay time.Duration) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	over := false
	defer d.alarm(j.a, delay, &over).stop()
	for !over {
		if j.a.cause != nil {
			return j.a.cause
		}
		d.park(j.a)
	}
	return nil
}

func (d *PollDriver) offload(a *attempt, call func() error) (err error) {
	var panicked *PanicError
	done := false
	go func() {
		returned := false
		defer func() {
			if !returned {
				panicked = newPanicError(recover())
			}
			d.mu.Lock()
			done = true
			d.unpark(a)
			d.mu.Unlock()
		}()
		err = call()
		returned = true
	}()
	d.mu.Lock()
	for !done {
		d.park(a)
	}
	d.mu.Unlock()
	if panicked != nil {
		panic(panicked) // unwind the job, as the goroutine driver would
	}
	return err
}
