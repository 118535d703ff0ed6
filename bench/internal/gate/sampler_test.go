package gate

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/gotool"
)

func TestOnlyWorkForOneProcessorIsKeptOnOne(t *testing.T) {
	used := func(cpu, timed time.Duration) usage {
		return usage{Usage: gotool.Usage{Wall: 100, CPU: cpu}, timed: timed}
	}
	require.True(t, used(101, 85).serial())
	require.False(t, used(180, 85).serial(), "it is parallel")
	require.False(t, used(20, 85).serial(), "it waits, perhaps for another process")
	require.False(t, used(101, 2).serial(), "only its set-up is known to be serial")
}

func TestPatternsCoverFoldersAsTheGoCommandsDo(t *testing.T) {
	for _, folder := range []string{"a", "a/b", "a/b/..."} {
		require.True(t, covers("a/...", folder), folder)
	}
	for _, folder := range []string{".", "ab", "a/testdata/b", "a/vendor/b", "a/.b", "a/_b"} {
		require.False(t, covers("a/...", folder), folder)
	}
	require.True(t, covers("...", "."))
	require.False(t, covers("a", "a/b"))
}
