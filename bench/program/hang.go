package program

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/program/internal/bubble"
)

// These errors say why a run was given up. Each names the program's lines, and the fix.

const orRealTime = "Or give Benchmark the option program.RealTime(), which waits for real."

func stuckError(blockers []bubble.Goroutine) error {
	slices.SortStableFunc(blockers, func(a, b bubble.Goroutine) int { return cmp.Compare(a.Wait, b.Wait) })
	wait := blockers[0].Wait
	blockers = slices.DeleteFunc(blockers, func(g bubble.Goroutine) bool { return g.Wait != wait })
	lines := listLines(blockers)
	switch wait {
	case bubble.Lock:
		return hangError("virtual time has stopped, as the program waits for a lock", lines,
			"If that is held across a model call or a sleep, release it first, or use a channel of size 1 in its place. "+orRealTime)
	case bubble.Socket:
		return hangError("virtual time has stopped, as the program waits for a real socket or pipe", lines,
			"Give other services and child processes a fake that calls program.Tool. "+orRealTime)
	}
	return hangError("virtual time has stopped, as the program waits for something that was made outside the run", lines,
		"Make its channels, wait groups, contexts and workers inside start. "+orRealTime)
}

func leakError(leaked []bubble.Goroutine) error {
	return hangError("the program leaked goroutines, which were still waiting after its context had ended", listLines(leaked),
		"Have them return when the context that start gets is done, and close what starts them. "+
			"The option program.RealTime() overlooks a leak, but waits for real.")
}

func silentError(silence time.Duration, all []bubble.Goroutine) error {
	return hangError(fmt.Sprintf("the program has waited for %v of its time, and made no call", silence), listLines(all),
		"Look for a deadlock, or for a call with no timeout whose stream has stalled.")
}

func busyError(took time.Duration, all []bubble.Goroutine) error {
	return hangError(fmt.Sprintf("the program has run for %v of real time, and made no call", took), listLines(all),
		"Virtual time moves only while all goroutines wait, so look for a loop that spins or polls. "+orRealTime)
}

func endlessError(all []bubble.Goroutine) error {
	return hangError("the program goes on calling, and no workflow ends", listLines(all),
		"Look for a retry or a tool loop with no limit. If one workflow is meant to be that long, split it into arrivals.")
}

func hangError(cause string, lines []string, fix string) error {
	if len(lines) == 0 {
		return errors.New(cause + ".\n" + fix)
	}
	return errors.New(cause + ", at\n    " + strings.Join(lines, "\n    ") + "\n" + fix)
}

// listLines returns the few lines of the program at which most of the goroutines are. If none
// is at a line of the program, it makes do with where they are in other code.
func listLines(goroutines []bubble.Goroutine) []string {
	const most = 4
	own := map[string]int{}
	foreign := map[string]int{}
	for _, g := range goroutines {
		if g.Line != "" {
			own[g.Line]++
		} else if g.Origin != "" {
			foreign[g.Origin]++
		}
	}
	counts := own
	if len(own) == 0 {
		counts = foreign
	}
	lines := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return lines[:min(most, len(lines))]
}
