package flowcore

import "time"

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
