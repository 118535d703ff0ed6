package flowcore_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/flowcore"
)

// A job that has changed its thread, as with setns, leaves it locked so that Go ends it.
func TestWithNoLimitNoJobGetsAThreadThatAnotherLeftLocked(t *testing.T) {
	flow := flowcore.New(Stage{Job: func(Job, int) (int, error) {
		runtime.LockOSThread()
		return unix.Gettid(), nil
	}})
	results, err := flow.Map(t.Context(), flowcore.Config{}, make([]int, 50))
	require.NoError(t, err)
	threads := map[int]bool{}
	for _, r := range results {
		threads[r.Value] = true
	}
	require.Len(t, threads, len(results))
}
