package flowcore

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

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
	return len(slices.Collect(s.All()))
}

func TestASlabIsKeptOnlyForUsersOfAboutItsSize(t *testing.T) {
	var s slab[int]
	require.Zero(t, use(&s, 300_000))
	require.GreaterOrEqual(t, use(&s, 100_000), 100_000)
	require.GreaterOrEqual(t, use(&s, 50_000), 100_000)
	require.Zero(t, use(&s, 1))
	require.Positive(t, use(&s, 1))
}
