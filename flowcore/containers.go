package flowcore

import (
	"sync"
)

// The containers here exist so that a warm run allocates nothing for each packet.

// Chunks double in size, from 4 values to 512, so that a short run stays small
// and a long one allocates seldom.
const (
	firstChunkSize = 4
	mostDoublings  = 7
)

// Trim leaves a slab of up to smallSlab values alone, and keeps none of over largestKept.
const (
	smallSlab   = 2048
	largestKept = 1 << 17
)

// A slab recycles values of one type, which it allocates in chunks. It never moves a value,
// so a pointer stays safe to follow after Put. The zero value is empty. It is not safe
// for concurrent use.
type slab[T any] struct {
	chunks [][]T // every value, whether in use or not
	free   []*T  // a stack, so that the value most likely to be in the cache is used next
}

// Get returns a new value, or one as it was when given to Put.
func (s *slab[T]) Get() *T {
	if len(s.free) == 0 {
		s.grow()
	}
	last := len(s.free) - 1
	v := s.free[last]
	s.free = s.free[:last]
	return v
}

func (s *slab[T]) grow() {
	chunk := make([]T, firstChunkSize<<min(len(s.chunks), mostDoublings))
	s.chunks = append(s.chunks, chunk)
	for i := len(chunk) - 1; i >= 0; i-- { // backwards, so that Get goes through memory forwards
		s.free = append(s.free, &chunk[i])
	}
}

// Put takes back a value that Get returned. It does not zero it.
func (s *slab[T]) Put(v *T) { s.free = append(s.free, v) }

// Trim is for when every value has been put back. It empties a slab that is far larger
// than its last user can have needed, which is at most that many values. Otherwise small
// users would keep one large user's memory alive, and search all of it.
func (s *slab[T]) Trim(needed int64) {
	size := int64(len(s.free))
	if size > largestKept || size > max(smallSlab, 4*needed) {
		*s = slab[T]{}
	}
}

// A pool passes large values from one run to the next, and lets the collector
// have them when they lie idle. The zero value is empty.
type pool[T any] struct{ idle sync.Pool }

// A placeholder fills the one slot that sync.Pool keeps private to each
// processor. A value in that slot would be missed by the next run whenever it
// starts on another processor, and that run would allocate all its memory anew.
type placeholder struct{}

// Get returns a value that was put back, or a new one.
func (p *pool[T]) Get() *T {
	for {
		switch v := p.idle.Get().(type) {
		case *T:
			return v
		case nil:
			return new(T)
		case *placeholder: // look again
		}
	}
}

// Put gives a value back.
func (p *pool[T]) Put(v *T) {
	p.idle.Put((*placeholder)(nil))
	p.idle.Put(v)
}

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

// A heapItem is what a minHeap can hold.
type heapItem[T any] interface {
	before(other T) bool
	// setHeapIndex tells the item where it now is, or that it is notInHeap.
	setHeapIndex(i int)
}

const notInHeap = -1

// A minHeap is a binary heap: no item is before its parent, so the first of all
// is at index 0. It orders both a graph's ready nodes and a PollDriver's timers.
//
// One generic type on top of container/heap would pay for two indirect calls at
// each step, which makes a run of a wide graph a sixth dearer.
type minHeap[T heapItem[T]] []T

func (h *minHeap[T]) push(item T) {
	*h = append(*h, item)
	h.siftUp(len(*h)-1, item)
}

// pop removes and returns the first item.
func (h *minHeap[T]) pop() T {
	first := (*h)[0]
	h.remove(0)
	return first
}

// remove takes out the item at index i.
func (h *minHeap[T]) remove(i int) {
	items := *h
	items[i].setHeapIndex(notInHeap)
	end := len(items) - 1
	last := items[end]
	var none T
	items[end] = none // so that the heap does not keep it alive
	*h = items[:end]

	// The last item fills the gap. It comes from another subtree, so it may belong
	// above the gap as well as below.
	switch {
	case i == end:
	case i > 0 && last.before(items[(i-1)/2]):
		h.siftUp(i, last)
	default:
		h.siftDown(i, last)
	}
}

// siftUp moves a gap up from index i until item fits in it.
func (h *minHeap[T]) siftUp(i int, item T) {
	items := *h
	for i > 0 {
		parent := (i - 1) / 2
		if !item.before(items[parent]) {
			break
		}
		items[i] = items[parent]
		items[i].setHeapIndex(i)
		i = parent
	}
	items[i] = item
	item.setHeapIndex(i)
}

// siftDown moves a gap down from index i until item fits in it.
func (h *minHeap[T]) siftDown(i int, item T) {
	items := *h
	for child := 2*i + 1; child < len(items); child = 2*i + 1 {
		if right := child + 1; right < len(items) && items[right].before(items[child]) {
			child = right
		}
		if !items[child].before(item) {
			break
		}
		items[i] = items[child]
		items[i].setHeapIndex(i)
		i = child
	}
	items[i] = item
	item.setHeapIndex(i)
}
