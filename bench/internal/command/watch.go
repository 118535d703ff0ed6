package command

import (
	"fmt"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/clock"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

// A watchdog ends a run that has gone on for too long with no event, or with no milestone.
type watchdog struct {
	run            *run
	silence, stall stretch
	pacedFrom      time.Duration // since then the clock has kept to real time
}

// A stretch is the time for which a counter has stood still.
type stretch struct {
	count           int64
	elapsed, effort time.Duration // when it last moved
}

func (s *stretch) measure(count int64, status clock.Status) (elapsed, effort time.Duration) {
	if count != s.count {
		*s = stretch{count, status.Elapsed, status.Effort}
	}
	return status.Elapsed - s.elapsed, status.Effort - s.effort
}

const orPatience = " If it only needs longer, raise --patience, or patience in .flowbench.yaml."

func (w *watchdog) look(status clock.Status) error {
	r := w.run
	silence, silentEffort := w.silence.measure(r.events.Load(), status)
	stall, stalledEffort := w.stall.measure(r.milestones.Load(), status)
	limits := outcome.LimitsOn(status.IsPaced)
	if !status.IsPaced {
		w.pacedFrom = status.Elapsed
	} else {
		paced := status.Elapsed - w.pacedFrom
		silence = min(silence, paced)
		stall = min(stall, paced)
		limits.Silence = max(limits.Silence, r.Patience)
		limits.Stall = max(limits.Stall, 2*r.Patience)
	}
	isWaitedFor := r.waitedFor.Load() > 0 // or it is only a long way to the next arrival
	var cause, fix string
	switch {
	case silentEffort >= r.Patience && silence < time.Second:
		cause = fmt.Sprintf("the program has run for %v of real time, and made no call", r.Patience)
		fix = "Virtual time moves only while every process waits, so look for a loop that spins, or that watches the clock. " +
			"Build the program before the run." + orPatience
	case silentEffort >= r.Patience:
		cause = fmt.Sprintf("the program has kept waking for %v of its time, and made no call", silence.Round(time.Second))
		fix = "Look for a deadlock, or for a loop that polls without end." + orPatience
	case isWaitedFor && silence >= limits.Silence:
		cause = fmt.Sprintf("the program has waited for %v of its time, and made no call", limits.Silence)
		fix = "Look for a deadlock, or for a call with no timeout whose stream has stalled. If it is a server, give it to --start, or to start in .flowbench.yaml."
	case stalledEffort >= 2*r.Patience, isWaitedFor && stall >= limits.Stall:
		cause = "the program goes on calling, and no workflow ends"
		fix = "Look for a retry or a tool loop with no limit." + orPatience
	default:
		return nil
	}
	return fmt.Errorf("%s:\n    %s\n%s", cause, strings.Join(status.Describe(), "\n    "), fix)
}
