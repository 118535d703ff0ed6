package flowcore

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheHeapAgreesWithASortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var heap minHeap[*pollTimer]
		var sorted []*pollTimer
		// Few distinct times, so that many are decided by their order.
		for order, due := range rapid.SliceOfN(rapid.Int64Range(0, 20), 0, 200).Draw(t, "times") {
			timer := &pollTimer{due: time.Duration(due), order: uint64(order)}
			heap.push(timer)
			sorted = append(sorted, timer)
		}
		slices.SortStableFunc(sorted, func(a, b *pollTimer) int { return int(a.due - b.due) })

		for len(sorted) > 0 {
			i := 0
			if rapid.Bool().Draw(t, "from the top") {
				require.Same(t, sorted[0], heap.pop())
			} else {
				i = rapid.IntRange(0, len(sorted)-1).Draw(t, "index")
				heap.remove(sorted[i].heapIndex)
			}
			require.Equal(t, notInHeap, sorted[i].heapIndex)
			sorted = slices.Delete(sorted, i, i+1)
			requireHeap(t, heap)
		}
		require.Empty(t, heap)
	})
}

func requireHeap(t *rapid.T, heap minHeap[*pollTimer]) {
	for i, timer := range heap {
		require.Equal(t, i, timer.heapIndex)
		require.False(t, timer.before(heap[(i-1)/2]), "index %d is before its parent", i)
	}
}

// use takes n values and puts them back, as a run does. It returns how many the slab keeps.
func use(s *slab[int], n int64) (kept int) {
	values := make([]*int, n)
	for i := range values {
		values[i] = s.Get()
	}
	for _, v := range values {
		s.Put(v)
	}
	s.Trim(n)
	return len(slices.Concat(s.chunks...))
}

func TestASlabIsKeptOnlyForUsersOfAboutItsSize(t *testing.T) {
	var s slab[int]
	require.Zero(t, use(&s, 300_000))
	require.GreaterOrEqual(t, use(&s, 100_000), 100_000)
	require.GreaterOrEqual(t, use(&s, 50_000), 100_000)
	require.Zero(t, use(&s, 1))
	require.Positive(t, use(&s, 1))
}
