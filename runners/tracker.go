package runners

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// A Tracker applies a scenario's rules for a runner that only waits. It does
// not allocate, and is safe for concurrent use. There are two ways to use one.
//
// An event loop repeats while [Tracker.Running]: it writes the request of each
// [Tracker.Next] attempt, waits for at most [Tracker.Timeout], and passes what it
// reads to [Tracker.Received]. Abandoning an attempt takes no action, since the
// tracker ignores its late reply.
//
// A pool ranges over [Tracker.Attempts], and has a worker call
// [Attempt.Exchange] for each.
type Tracker struct {
	mu    sync.Mutex
	work  *Work
	limit int
	tasks []task

	ready, timers taskHeap
	head, tail    *task // the queue

	ctx      context.Context //nolint:containedctx // of the current run
	deadline time.Duration   // on the clock of sockets.Now; 0 for none
	inFlight int
	left     int // tasks that have not ended
	mayStart int // tasks that may yet be given an attempt
	stopped  bool
	err      error

	pooled  bool // workers own the attempts in flight, and end them
	changed chan struct{}
	alarm   *time.Timer
}

type taskState uint8

const (
	pending taskState = iota // not ready, pausing or in back-off
	queued
	started
	ended
)

type task struct {
	index    int
	state    taskState
	doomed   bool // a need did not complete
	lastTry  bool // no longer counted in mayStart
	awaited  int
	attempts int
	attempt  *Attempt
	next     *task

	when  time.Duration
	heap  *taskHeap // that it is in, if any
	place int
}

func newTracker(w *Work) *Tracker {
	t := &Tracker{work: w, limit: len(w.sockets), tasks: make([]task, len(w.plan.Steps)), changed: make(chan struct{}, 1)}
	t.alarm = time.NewTimer(time.Hour)
	t.alarm.Stop()
	return t
}

func (t *Tracker) reset() {
	for i := range t.tasks {
		step := &t.work.plan.Steps[i]
		t.tasks[i] = task{index: i, awaited: len(step.After) + len(step.Needs)}
	}
	t.ready, t.timers, t.head = t.ready[:0], t.timers[:0], nil
	t.inFlight, t.left, t.mayStart = 0, len(t.tasks), len(t.tasks)
	t.stopped, t.pooled, t.err = false, false, nil
}

// begin pushes the tasks that wait for nothing. It is timed.
func (t *Tracker) begin(ctx context.Context) {
	t.ctx, t.deadline = ctx, 0
	if d := t.work.plan.Scenario.Deadline; d > 0 {
		t.deadline = after(d)
	}
	for i := range t.tasks {
		if k, wait := &t.tasks[i], t.work.plan.Steps[i].Wait; k.awaited == 0 && wait == 0 {
			t.push(k)
		} else if k.awaited == 0 {
			t.pause(k, wait)
		}
	}
}

// after returns the time d from now. The cap keeps it from overflowing.
func after(d time.Duration) time.Duration { return sockets.Now() + min(d, 1<<62) }

// advance does what is due, in the order of the rules: endings, then pushes.
func (t *Tracker) advance() {
	if len(t.timers) > 0 || t.deadline > 0 {
		now := sockets.Now()
		overdue := t.deadline > 0 && now >= t.deadline
		if overdue {
			now = t.deadline
		}
		for len(t.timers) > 0 && t.timers[0].when <= now {
			if k := t.timers[0].leaveHeap(); k.state == started {
				t.finish(k, ledger.Failed)
			} else {
				t.ready.add(k, 0)
			}
		}
		if overdue {
			t.stop()
		}
	}
	if t.ctx.Err() != nil {
		t.stop()
	}
	for len(t.ready) > 0 {
		t.push(t.ready[0].leaveHeap())
	}
}

func (t *Tracker) pause(k *task, d time.Duration) {
	if d > 0 && !k.doomed && !t.stopped {
		t.timers.add(k, after(d))
	} else {
		t.ready.add(k, 0)
	}
}

func (t *Tracker) push(k *task) {
	t.work.book.Post(nil, ledger.Push)
	if k.doomed || t.stopped {
		t.drop(k)
		return
	}
	if k.state, k.next = queued, nil; t.head == nil {
		t.head = k
	} else {
		t.tail.next = k
	}
	t.tail = k
}

func (t *Tracker) pull() *Attempt {
	k := t.head
	if k == nil || t.inFlight == t.limit {
		return nil
	}
	t.head = k.next
	t.inFlight++
	k.attempts++
	a, step := t.work.begin(k.index, k.attempts), &t.work.plan.Steps[k.index]
	k.state, k.attempt = started, a
	if k.attempts == step.MaxAttempts {
		t.noMoreStarts(k)
	}
	a.waiting, a.expires, a.entry = true, 0, t.work.plan.Entry(int64(k.index), k.attempts)
	a.entry.Metered = true
	t.work.book.Post(&a.entry, ledger.Pull, ledger.Async)
	if step.Timeout > 0 {
		if a.expires = after(step.Timeout); !t.pooled {
			t.timers.add(k, a.expires)
		}
	}
	return a
}

func (t *Tracker) noMoreStarts(k *task) {
	if !k.lastTry {
		k.lastTry = true
		t.mayStart--
	}
}

// answered ends an attempt whose reply has come.
func (t *Tracker) answered(a *Attempt, status sockets.Status) {
	outcome := ledger.Failed
	switch status {
	case sockets.OK:
		outcome = ledger.Completed
	case sockets.Refused:
		a.entry.Usage = ledger.Usage{}
	}
	t.finish(&t.tasks[a.step], outcome)
}

var endings = [...]ledger.Event{ledger.Completed: ledger.Complete, ledger.Failed: ledger.Error, ledger.Cancelled: ledger.Cancel}

func (t *Tracker) finish(k *task, outcome ledger.Outcome) {
	a, step := k.attempt, &t.work.plan.Steps[k.index]
	retry := outcome == ledger.Failed && k.attempts < step.MaxAttempts
	a.waiting, a.entry.Outcome, a.entry.Retried = false, outcome, retry
	a.entry.Value, a.entry.Rejected = step.Worth(), step.Reject && outcome == ledger.Completed
	t.work.book.Post(&a.entry, ledger.Pop, endings[outcome])
	t.work.release(a)
	t.inFlight--
	k.leaveHeap()
	if retry {
		k.state = pending
		t.pause(k, step.Backoff)
	} else {
		t.end(k, outcome)
	}
}

// drop cancels an attempt that has been pushed and not started.
func (t *Tracker) drop(k *task) {
	e := t.work.plan.Entry(int64(k.index), k.attempts+1)
	e.Outcome, e.Unstarted = ledger.Cancelled, true
	t.work.book.Post(&e, ledger.Cancel)
	t.end(k, ledger.Cancelled)
}

func (t *Tracker) end(k *task, outcome ledger.Outcome) {
	k.state = ended
	t.left--
	t.noMoreStarts(k)
	t.work.cutShort = t.work.cutShort || t.stopped && outcome == ledger.Cancelled
	for _, d := range t.work.plan.Steps[k.index].Dependents {
		next := &t.tasks[d.Step]
		next.doomed = next.doomed || d.Needs && outcome != ledger.Completed
		if next.awaited--; next.awaited == 0 && !t.stopped {
			t.pause(next, t.work.plan.Steps[d.Step].Wait)
		}
	}
}

// stop cancels every task that has not ended.
func (t *Tracker) stop() {
	if t.stopped {
		return
	}
	t.stopped, t.head = true, nil
	for i := range t.tasks {
		switch k := &t.tasks[i]; {
		case k.state == pending:
			t.push(k.leaveHeap())
		case k.state == queued:
			t.drop(k)
		case k.state == started && !t.pooled:
			t.finish(k, ledger.Cancelled)
		}
	}
}

// fail stops the run because a socket broke, unless that is how it was interrupted.
func (t *Tracker) fail(err error) {
	if t.err == nil && t.ctx.Err() == nil {
		t.err = err
	}
	t.stop()
}

// timeout returns the time until something is due, or -1.
func (t *Tracker) timeout() time.Duration {
	due := t.deadline
	if len(t.timers) > 0 && (due == 0 || t.timers[0].when < due) {
		due = t.timers[0].when
	}
	if due == 0 {
		return -1
	}
	return max(0, due-sockets.Now())
}

// conclude is called once the runner has returned, with its error.
func (t *Tracker) conclude(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		t.stop()
		return nil // an error now comes from the interruption
	}
	if t.err != nil || err != nil {
		return cmp.Or(t.err, err)
	}
	for i := 0; t.left > 0; i++ {
		if t.tasks[i].state != ended {
			return wrong("it returned with %d tasks unfinished, such as %q", t.left, t.work.plan.Steps[i].Name)
		}
	}
	return nil
}
