package command

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/bench/internal/clock"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

// mostWakeups is how often the program's timers may wake it, with no call, before the clock is made coarse.
const mostWakeups = 1000

// awaitBackground waits for the calls that outlast the workflows, as bench/program does: until there has been none for 25 hours.
// That is free unless a timer keeps waking the program. Time then passes in strides, which still fire a timer that is set for later.
func (r *run) awaitBackground(ctx context.Context, service *clock.Job) {
	step := 10 * time.Second
	longestQuiet := outcome.LongestQuiet
	limits := outcome.LimitsOn(false)
	activity := r.tree.Activity() // in real time that starts a process, so it is asked once a step
	calls := r.calls.Load()
	lastCall := time.Now()
	workByThen := workOf(activity)
	mostCalls := 3*calls + 1000 // or a loop that calls without end would take minutes to fill its hour
	var firstLateCall time.Time
	for r.countProcesses(service) > 0 && !r.background.StillCalling {
		if activity.IsPaced { // the wait is a real one
			step = 100 * time.Millisecond
			longestQuiet = 2 * time.Second
			limits = outcome.LimitsOn(true)
		}
		if time.Since(lastCall) >= longestQuiet || !sleep(ctx, step) {
			break
		}
		activity = r.tree.Activity()
		r.milestones.Add(1) // this wait has limits of its own
		r.events.Add(1)
		switch quiet := time.Since(lastCall); {
		case r.calls.Load() != calls || r.calling.Load() > 0:
			calls = r.calls.Load()
			lastCall = time.Now()
			workByThen = workOf(activity)
			if firstLateCall.IsZero() {
				firstLateCall = lastCall
			}
			r.background.StillCalling = time.Since(firstLateCall) > limits.LateCalls || calls > mostCalls
		case workOf(activity)-workByThen > mostWakeups && !r.RealTime && quiet > 20*r.grain():
			r.background.FastTicker = true
			r.coarsen(quiet / 15)
		}
	}
	r.coarsen(0)
	r.leftovers = r.countProcesses(nil)
}

// workOf counts in wakeups. To start a process takes as long as a few dozen.
func workOf(a clock.Activity) int { return a.Wakeups + 20*a.Changes }

func (r *run) grain() time.Duration { return time.Duration(r.coarseness.Load()) }

func (r *run) coarsen(grain time.Duration) {
	if r.coarseness.Swap(int64(grain)) != int64(grain) {
		r.tree.Coarsen(grain)
	}
}

// countProcesses counts the workflows' and, unless it is nil, the service's.
func (r *run) countProcesses(service *clock.Job) (count int) {
	for _, job := range r.jobs {
		count += job.Processes()
	}
	if service != nil {
		count += service.Processes()
	}
	return count
}

// shutDown lets what is left clean up before it is killed, since a database would else leave its locks to the next run.
func (r *run) shutDown(ctx context.Context, service *clock.Job) {
	const step, longest = 50 * time.Millisecond, 3 * time.Second
	r.tree.Terminate()
	for range longest / step {
		if !sleep(ctx, step) || r.countProcesses(service) == 0 {
			return
		}
	}
}
