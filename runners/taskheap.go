package runners

import (
	"container/heap"
	"time"
)

// A taskHeap orders tasks by time, then as in the file.
type taskHeap []*task

func (h *taskHeap) add(k *task, when time.Duration) {
	k.when, k.heap = when, h
	heap.Push(h, k)
}

func (k *task) leaveHeap() *task {
	if k.heap != nil {
		heap.Remove(k.heap, k.place)
		k.heap = nil
	}
	return k
}

func (h taskHeap) Len() int { return len(h) }

func (h taskHeap) Less(i, j int) bool {
	return h[i].when < h[j].when || h[i].when == h[j].when && h[i].index < h[j].index
}

func (h taskHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *taskHeap) Push(x any) {
	k, _ := x.(*task)
	k.place, *h = len(*h), append(*h, k)
}

func (h *taskHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
