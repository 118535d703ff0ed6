package tracker

// The rules of docs/scenarios.md. A task that waits for nothing more pauses, is
// pushed, is pulled for an attempt, and finishes it. It then pauses again for a
// retry, or ends.

import (
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// fromNow returns the time d from now. The cap keeps it from overflowing.
func fromNow(d time.Duration) time.Duration { return sockets.Now() + min(d, 1<<62) }

// advance does what is due, in the order of the rules: endings, then pushes.
func (t *Tracker) advance() {
	if len(t.timers) > 0 || t.deadline > 0 { // otherwise there is no need to read the clock
		t.fireTimers()
	}
	if t.ctx.Err() != nil {
		t.stop()
	}
	for len(t.ready) > 0 {
		t.push(t.ready.take())
	}
}

// fireTimers acts on the timers that are due, and on the deadline. However late
// the call, a timer that was due after the deadline never fires.
func (t *Tracker) fireTimers() {
	now := sockets.Now()
	overdue := t.deadline > 0 && now >= t.deadline
	if overdue {
		now = t.deadline
	}
	for len(t.timers) > 0 && t.timers[0].due <= now {
		task := t.timers.take()
		if task.state == started {
			t.finish(task.current, ledger.Failed) // it has timed out
		} else {
			t.ready.add(task, 0)
		}
	}
	if overdue {
		t.stop()
	}
}

// untilDue returns the time until the next timer or the deadline, or -1 if
// there is neither.
func (t *Tracker) untilDue() time.Duration {
	due := t.deadline
	if len(t.timers) > 0 && (due == 0 || t.timers[0].due < due) {
		due = t.timers[0].due
	}
	if due == 0 {
		return -1
	}
	return max(0, due-sockets.Now())
}

// pause has the task pushed after d. One that can only be cancelled does not wait.
func (t *Tracker) pause(task *task, d time.Duration) {
	if d > 0 && !task.doomed && !t.stopped {
		t.timers.add(task, fromNow(d))
	} else {
		t.ready.add(task, 0)
	}
}

// push queues the task's next attempt.
func (t *Tracker) push(task *task) {
	t.book.Post(nil, ledger.Push)
	if task.doomed || t.stopped {
		t.drop(task)
		return
	}
	task.state = queued
	t.queue.add(task)
}

// pull starts the first attempt in the queue. It returns nil if there is none,
// or no slot is free.
func (t *Tracker) pull() *Attempt {
	if t.queue.empty() || t.inFlight == len(t.attempts) {
		return nil
	}
	task := t.queue.take()
	task.state = started
	task.attempts++
	if task.attempts == task.step.MaxAttempts {
		t.markSpent(task)
	}
	t.inFlight++

	a := t.newAttempt(task)
	t.book.Post(&a.entry, ledger.Pull, ledger.Async)
	if timeout := task.step.Timeout; timeout > 0 {
		a.expires = fromNow(timeout)
		if !t.pooled { // a pool's worker times its own read out
			t.timers.add(task, a.expires)
		}
	}
	return a
}

func (t *Tracker) newAttempt(task *task) *Attempt {
	x := t.client.Begin(task.index, task.attempts)
	a := &t.attempts[x.Index]
	a.task = task
	a.exchange = x
	a.waiting = true
	a.expires = 0
	a.entry = t.plan.Entry(int64(task.index), task.attempts)
	a.entry.Metered = true // the scenario states its usage, even if that is none
	task.current = a
	return a
}

func (t *Tracker) markSpent(task *task) {
	if !task.spent {
		task.spent = true
		t.startable--
	}
}

// answered finishes an attempt whose reply has come.
func (t *Tracker) answered(a *Attempt, status sockets.Status) {
	switch status {
	case sockets.OK:
		a.entry.Rejected = a.task.step.Reject
		a.entry.Value = a.task.step.Worth() // the ledger zeroes it if rejected
		t.finish(a, ledger.Completed)
	case sockets.Refused:
		a.entry.Usage = status.Billed(a.entry.Usage)
		a.entry.Refused = a.exchange.RetryAfter() > 0 // and not for want of capacity
		t.finish(a, ledger.Failed)
	default:
		t.finish(a, ledger.Failed)
	}
}

var eventFor = [...]ledger.Event{
	ledger.Completed: ledger.Complete,
	ledger.Failed:    ledger.Error,
	ledger.Cancelled: ledger.Cancel,
}

// finish files a started attempt and frees its slot.
func (t *Tracker) finish(a *Attempt, outcome ledger.Outcome) {
	task := a.task
	retry := outcome == ledger.Failed && task.attempts < task.step.MaxAttempts
	a.waiting = false
	a.entry.Outcome = outcome
	a.entry.Retried = retry
	t.book.Post(&a.entry, ledger.Pop, eventFor[outcome])
	t.client.End(a.exchange)
	t.inFlight--
	t.timers.remove(task)
	if retry {
		task.state = pending
		t.pause(task, a.backoff())
	} else {
		t.end(task, outcome)
	}
}

// backoff is apart from finish because the step's attempt takes a large stack frame. In finish,
// that would make every short-lived goroutine that ends an attempt grow its stack.
//
//go:noinline
func (a *Attempt) backoff() time.Duration {
	return max(a.task.step.Attempt(a.task.attempts).Backoff, a.exchange.RetryAfter())
}

// drop cancels an attempt that has been pushed and not started.
func (t *Tracker) drop(task *task) {
	entry := t.plan.Entry(int64(task.index), task.attempts+1)
	entry.Outcome = ledger.Cancelled
	entry.Unstarted = true
	t.book.Post(&entry, ledger.Cancel)
	t.end(task, ledger.Cancelled)
}

// end is called after a task's last attempt. It frees those that wait for it.
func (t *Tracker) end(task *task, outcome ledger.Outcome) {
	task.state = ended
	t.unfinished--
	t.markSpent(task)
	if t.stopped {
		t.cutShort = t.cutShort || outcome == ledger.Cancelled
		return // stop cancels the dependents itself
	}
	for _, edge := range task.step.Dependents {
		dependent := &t.tasks[edge.Step]
		if edge.Needs && outcome != ledger.Completed {
			dependent.doomed = true
		}
		dependent.awaited--
		if dependent.awaited == 0 {
			t.pause(dependent, dependent.step.Wait)
		}
	}
}

// stop cancels every task that has not ended, apart from those that a pool's
// workers are still in.
func (t *Tracker) stop() {
	if t.stopped {
		return
	}
	t.stopped = true
	t.ready.clear()
	t.timers.clear()
	t.queue = queue{}
	for i := range t.tasks {
		switch task := &t.tasks[i]; {
		case task.state == pending:
			t.push(task) // a cancelled attempt has a push event too
		case task.state == queued:
			t.drop(task)
		case task.state == started && !t.pooled:
			t.finish(task.current, ledger.Cancelled)
		}
	}
}
