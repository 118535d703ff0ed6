package legs_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/runners/internal/legs"
)

func TestAFirstLegWithTheKernelsSlackEndsInTime(t *testing.T) {
	for wait := 11 * time.Millisecond; wait < time.Hour; wait += wait / 7 {
		leg := legs.First(wait)
		require.Less(t, leg+leg/200, wait)
		require.Greater(t, leg, wait-wait/100, "or a wait would take many legs")
	}
	for _, whole := range []time.Duration{-1, 0, 10 * time.Millisecond} {
		require.Equal(t, whole, legs.First(whole))
	}
}

func TestSleepTakesItsWholeTimeUnlessCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		require.True(t, legs.Sleep(t.Context(), time.Minute))
		require.Equal(t, time.Minute, time.Since(start))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.False(t, legs.Sleep(ctx, time.Minute))
		require.Equal(t, time.Minute+time.Second, time.Since(start))
	})
}
