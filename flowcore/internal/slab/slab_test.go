package slab

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// use takes n values and puts them back, as a run does. It returns how many All yields meanwhile.
func use(s *Slab[int], n int) (scanned int) {
	values := make([]*int, n)
	for i := range values {
		values[i] = s.Get()
	}
	scanned = len(slices.Collect(s.All()))
	for _, v := range values {
		s.Put(v)
	}
	s.Reset()
	return scanned
}

func (s *Slab[T]) kept() (values int) {
	for _, chunk := range s.chunks {
		values += len(chunk)
	}
	return values
}

func TestASmallUserNeitherScansNorKeepsWhatALargeOneNeeded(t *testing.T) {
	var s Slab[int]
	require.GreaterOrEqual(t, use(&s, 300_000), 300_000)
	require.Less(t, s.kept(), 135_000)
	require.Equal(t, firstChunkSize, use(&s, 1))
	require.Less(t, s.kept(), 2000)
}

func TestAUserLikeTheLastFindsItsMemoryReady(t *testing.T) {
	var s Slab[int]
	use(&s, 100_000)
	last := &s.chunks[len(s.chunks)-1][0]
	use(&s, 100_000)
	require.Same(t, last, &s.chunks[len(s.chunks)-1][0])
	require.GreaterOrEqual(t, s.kept(), 100_000)
}
