package flowcore

// Both queues link their elements through the elements' own fields, so that
// queueing allocates nothing.

// A taskQueue holds the tasks that wait for a stage's slots. It is linked both
// ways, because LIFO takes from its end and a cancel from its middle.
type taskQueue[In, Out any] struct {
	oldest, newest *task[In, Out]
	len            int
}

func (q *taskQueue[In, Out]) add(t *task[In, Out]) {
	t.older = q.newest
	if q.newest == nil {
		q.oldest = t
	} else {
		q.newest.newer = t
	}
	q.newest = t
	q.len++
}

func (q *taskQueue[In, Out]) addOldest(t *task[In, Out]) {
	t.newer = q.oldest
	if q.oldest == nil {
		q.newest = t
	} else {
		q.oldest.older = t
	}
	q.oldest = t
	q.len++
}

func (q *taskQueue[In, Out]) remove(t *task[In, Out]) {
	if t.older == nil {
		q.oldest = t.newer
	} else {
		t.older.newer = t.newer
	}
	if t.newer == nil {
		q.newest = t.older
	} else {
		t.newer.older = t.older
	}
	t.older = nil
	t.newer = nil
	q.len--
}

// An attemptQueue holds attempts that wait for their driver, first in, first
// out. An attempt is in at most one.
type attemptQueue struct {
	head, tail *attempt // tail means nothing while head is nil
	len        int
}

func (q *attemptQueue) push(a *attempt) {
	if q.head == nil {
		q.head = a
	} else {
		q.tail.next = a
	}
	q.tail = a
	q.len++
}

// pop must not be called on an empty queue.
func (q *attemptQueue) pop() *attempt {
	a := q.head
	q.head = a.next
	q.len--
	a.next = nil
	return a
}
