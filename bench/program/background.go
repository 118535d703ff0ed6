package program

import (
	"time"

	"github.com/flowbench/flowbench/bench/internal/bubble"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

// Workflows may leave calls to the background, such as those of a queue that is flushed now and then.
// So a run goes on after its last workflow, in steps of quietTime.
const (
	quietTime = 5 * time.Minute
	// longestTimer replaces [outcome.LongestQuiet] where the program has no goroutine left, as waiting for a timer is free.
	longestTimer = 366 * 24 * time.Hour
	// realTimeShare is by how much a step is cut where it is really waited for.
	realTimeShare = 150
)

// awaitBackground waits for the calls that outlast the workflows, and notes what is then left.
func (r *run) awaitBackground() {
	r.background = r.awaitQuiet()
	r.background.Goroutines = bubble.Labelled(workflowLabel, r.id)
	for i, call := range r.provider.Calls() {
		if call.Unclosed {
			r.unclosed = append(r.unclosed, i)
		}
	}
}

func (r *run) awaitQuiet() outcome.Background {
	step := quietTime
	longest := outcome.LimitsOn(r.realTime).LateCalls
	if r.realTime {
		step /= realTimeShare
	}
	var deadline time.Time
	for !r.over.Load() {
		events := r.events.Load()
		time.Sleep(min(time.Until(r.began.Add(r.busyUntil())), longest) + step)
		gaveUp := !r.realTime && !r.sleepUntilACall(events)
		switch {
		case r.events.Load() == events:
			return outcome.Background{FastTicker: gaveUp}
		case deadline.IsZero():
			deadline = time.Now().Add(longest)
		case time.Now().After(deadline):
			return outcome.Background{StillCalling: true}
		}
	}
	return outcome.Background{StillCalling: true}
}

// busyUntil returns when the last of the calls so far ends, and at the earliest now.
func (r *run) busyUntil() time.Duration {
	until := time.Since(r.began)
	for _, call := range r.provider.Calls() {
		until = max(until, call.Ended)
	}
	return until
}

// sleepUntilACall waits for up to outcome.LongestQuiet, or longestTimer. That is free unless the program has a fast ticker.
// It then gives up at a tenth of the run's CPU time, which is also a figure, and returns false.
func (r *run) sleepUntilACall(events int64) bool {
	const least = 20 * time.Millisecond
	began := cpuTime()
	budget := max(least, (began-r.cpuBefore)/10)
	step := quietTime
	for quiet := step; quiet < longestTimer && r.events.Load() == events; quiet += step {
		if quiet == outcome.LongestQuiet {
			if bubble.Labelled(runLabel, r.id) > 0 {
				break
			}
			step = outcome.LongestQuiet
			began = cpuTime() // that look is not the program's work
		}
		if cpuTime()-began > budget {
			return quiet >= outcome.LongestQuiet
		}
		time.Sleep(step)
	}
	return true
}

// leavesGoroutines gives those of a run in real time a moment to end.
func (r *run) leavesGoroutines() bool {
	for pause := time.Millisecond; pause < time.Second; pause *= 2 {
		if bubble.Labelled(runLabel, r.id) == 0 {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
