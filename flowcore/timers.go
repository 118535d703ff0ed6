package flowcore

import (
	"container/heap"
	"math"
	"time"
)

// timerHeap holds a PollDriver's timers. They become the poller's timeout,
// which is finer than Go's own timers.
type timerHeap struct {
	epoch  time.Time
	timers []*pollTimer
	added  uint64
}

type pollTimer struct {
	heap  *timerHeap
	when  time.Duration
	order uint64
	index int // -1 once fired or stopped
	fire  func()
}

func (h *timerHeap) add(delay time.Duration, fire func()) *pollTimer {
	now := time.Since(h.epoch)
	h.added++
	t := &pollTimer{heap: h, when: now + min(delay, math.MaxInt64-now), order: h.added, fire: fire}
	heap.Push(h, t)
	return t
}

func (t *pollTimer) stop() {
	if t.index >= 0 {
		heap.Remove(t.heap, t.index)
	}
}

// next returns the time until the first timer, or -1 if there is none.
func (h *timerHeap) next() time.Duration {
	if len(h.timers) == 0 {
		return -1
	}
	return max(0, h.timers[0].when-time.Since(h.epoch))
}

func (h *timerHeap) fire() {
	if len(h.timers) == 0 {
		return
	}
	for now := time.Since(h.epoch); len(h.timers) > 0 && h.timers[0].when <= now; {
		t := h.timers[0]
		t.stop()
		t.fire()
	}
}

func (h *timerHeap) Len() int { return len(h.timers) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := h.timers[i], h.timers[j]
	return a.when < b.when || a.when == b.when && a.order < b.order
}

func (h *timerHeap) Swap(i, j int) {
	h.timers[i], h.timers[j] = h.timers[j], h.timers[i]
	h.timers[i].index, h.timers[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t, _ := x.(*pollTimer)
	t.index = len(h.timers)
	h.timers = append(h.timers, t)
}

func (h *timerHeap) Pop() any {
	last := len(h.timers) - 1
	t := h.timers[last]
	h.timers[last], h.timers, t.index = nil, h.timers[:last], -1
	return t
}
