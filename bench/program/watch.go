package program

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/bench/internal/bubble"
	"github.com/flowbench/flowbench/bench/internal/outcome"
)

// A run is watched from two sides, so that it never hangs. Inside, await sees a wait that has no
// end. Outside, on the real clock, a watchdog sees virtual time that does not move, or not fast enough.

// The limits on the calls that are made while no workflow arrives or ends. They count work and not
// real time, so that a program is endless on every machine or on none.
const (
	// callWork is the work of a call, beside the bytes of its request.
	callWork = 100_000
	mostWork = 50_000 * callWork
	// mostWorkEach is for each workflow that is under way, where that comes to more.
	mostWorkEach = 2_000 * callWork
)

// The watchdog's limits are counts of its polls, so that a machine that stalls does not trip them.
const (
	stuckPolls = 8   // with every goroutine blocked
	busyPolls  = 40  // with no call
	startPolls = 480 // with no call, while start builds the program
)

const defaultPollInterval = 250 * time.Millisecond

// sampleInterval is how often the run is checked for a real wait. That stops nothing, and takes microseconds.
const sampleInterval = 5 * time.Millisecond

// An activity is what can be seen of a run from outside.
type activity struct {
	milestones atomic.Int64 // workflows that arrived or ended
	events     atomic.Int64 // those, calls and uses of tools
	open       atomic.Int64 // workflows that are under way, and start
	work       atomic.Int64 // since the last milestone
	begun      atomic.Bool  // there is a provider
	started    atomic.Bool  // start has returned
	stopping   atomic.Bool  // the program's context has ended
	realWait   atomic.Int64 // the real time for which the program has waited for something real
	// over is set from outside when the run has ended or is given up. A channel could not be shared with the bubble.
	over atomic.Bool
}

var errGivenUp = errors.New("the run was given up")

func (a *activity) noteMilestone() {
	a.milestones.Add(1)
	a.work.Store(0)
	a.events.Add(1)
}

// await returns what the feeder does, unless the program goes silent or goes on without end.
func (r *run) await(fed <-chan error) error {
	limits := outcome.LimitsOn(r.realTime)
	const tick = 10 * time.Second
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	var silence, sinceMilestone idleCounter
	for !r.over.Load() {
		select {
		case err := <-fed:
			return err
		case <-ticks.C:
		}
		silentFor := tick * time.Duration(silence.observe(r.events.Load()))
		endlessFor := tick * time.Duration(sinceMilestone.observe(r.milestones.Load()))
		switch {
		case r.open.Load() == 0: // it is only a long way to the next arrival
		case silentFor >= limits.Silence:
			return silentError(limits.Silence, bubble.Peers())
		case endlessFor >= limits.Stall:
			return endlessError(bubble.Peers())
		}
	}
	return errGivenUp
}

// driveInVirtualTime cannot stop a run that it gives up on. Its goroutines stay, with a client that refuses every call.
func (r *run) driveInVirtualTime() error {
	var err error
	b := bubble.Start(func() { err = r.drive() })
	polls := time.NewTicker(r.pollInterval)
	defer polls.Stop()
	waitSamples := time.NewTicker(sampleInterval)
	defer waitSamples.Stop()
	dog := watchdog{activity: &r.activity, arrivals: int64(len(r.Arrivals)), interval: r.pollInterval, goroutines: b.Goroutines}
	for {
		select {
		case <-b.Done():
			if err == nil && b.Leaked() {
				return leakError(b.Goroutines())
			}
			return errors.Join(err, b.Err())
		case <-polls.C:
			if err := dog.poll(); err != nil {
				return err
			}
		case <-waitSamples.C:
			if r.started.Load() && !r.stopping.Load() && bubble.Idle() {
				r.realWait.Add(int64(sampleInterval))
			}
		}
	}
}

type watchdog struct {
	*activity
	arrivals   int64
	interval   time.Duration
	goroutines func() []bubble.Goroutine

	silence  idleCounter
	wasStuck bool
}

func (w *watchdog) poll() error {
	silent := w.silence.observe(w.events.Load())
	// After the last workflow, any of them may have left the work.
	workflows := cmp.Or(w.open.Load(), w.arrivals)

	// A look at the goroutines stops the world, so it is rare. One look may catch a short wait.
	if silent%(stuckPolls/2) == 0 {
		var blockers []bubble.Goroutine
		if silent > 0 {
			blockers = bubble.Blockers(w.goroutines())
		}
		if len(blockers) > 0 && w.wasStuck {
			return stuckError(blockers)
		}
		w.wasStuck = len(blockers) > 0
	}
	switch {
	case silent >= busyPolls && w.started.Load() || silent >= startPolls:
		return busyError(time.Duration(silent)*w.interval, w.goroutines())
	case w.work.Load() >= max(mostWork, workflows*mostWorkEach):
		return endlessError(w.goroutines())
	}
	return nil
}

// An idleCounter counts the looks for which a counter has stood still.
type idleCounter struct {
	last  int64
	looks int
}

func (c *idleCounter) observe(counter int64) (looks int) {
	c.looks++
	if counter != c.last {
		c.last = counter
		c.looks = 0
	}
	return c.looks
}

// These errors say why a run was given up. Each names the program's lines, and the fix.

const orRealTime = "Or give Benchmark the option program.RealTime(), which waits for real. " +
	"Or run the program as a command, whose virtual time has none of these rules: flowbench run SCENARIO -- COMMAND."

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
