package tracker

import (
	"container/heap"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/exchange"
)

type state uint8

const (
	pending state = iota // waiting for other tasks, for its own wait, or in back-off
	queued
	started
	ended
)

// A task is the state of one of the plan's steps in the current run.
type task struct {
	step     *fixtures.Step
	index    int
	state    state
	doomed   bool // a task that it needs did not complete
	spent    bool // it will start no more attempts
	awaited  int  // tasks that it waits for and that have not ended
	attempts int  // started so far
	current  *Attempt

	next     *task         // in the queue
	due      time.Duration // in an agenda
	position int           // in an agenda, or absent
}

// An Attempt is one exchange that a runner is to make.
type Attempt struct {
	tracker  *Tracker
	task     *task
	exchange *exchange.Exchange
	waiting  bool          // it has started and not ended
	expires  time.Duration // when it times out; 0 for never
	entry    ledger.Entry
}

// Socket returns the index of the attempt's socket in [Tracker.Sockets].
func (a *Attempt) Socket() int { return a.exchange.Index }

// FD returns that socket's descriptor.
func (a *Attempt) FD() int { return a.exchange.Socket.FD() }

// Request returns the bytes to write, in one call, and records them as sent.
func (a *Attempt) Request() []byte { return a.exchange.Request() }

// A queue is first in, first out. It links the tasks themselves, and so never
// allocates.
type queue struct{ first, last *task }

func (q *queue) empty() bool { return q.first == nil }

func (q *queue) add(task *task) {
	task.next = nil
	if q.empty() {
		q.first = task
	} else {
		q.last.next = task
	}
	q.last = task
}

func (q *queue) take() *task {
	task := q.first
	q.first = task.next
	return task
}

// An agenda orders tasks by when they are due, and then as in the file. A task
// is in at most one. It holds pointers, which container/heap passes without
// allocating.
type agenda []*task

// absent is the position of a task that is in no agenda.
const absent = -1

func (a *agenda) add(task *task, due time.Duration) {
	task.due = due
	heap.Push(a, task)
}

// take removes and returns the first task.
func (a *agenda) take() *task {
	first := (*a)[0]
	heap.Pop(a)
	return first
}

// remove takes out a task that is in this agenda or in none.
func (a *agenda) remove(task *task) {
	if task.position != absent {
		heap.Remove(a, task.position)
	}
}

func (a *agenda) clear() {
	for _, task := range *a {
		task.position = absent
	}
	*a = (*a)[:0]
}

// The rest is heap.Interface.

func (a agenda) Len() int { return len(a) }

func (a agenda) Less(i, j int) bool {
	if a[i].due != a[j].due {
		return a[i].due < a[j].due
	}
	return a[i].index < a[j].index
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].position = i
	a[j].position = j
}

func (a *agenda) Push(x any) {
	task, _ := x.(*task)
	task.position = len(*a)
	*a = append(*a, task)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	last.position = absent
	*a = (*a)[:len(*a)-1]
	return last
}
