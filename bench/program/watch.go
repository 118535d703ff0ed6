package program

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/bench/program/internal/bubble"
)

// A run is watched from two sides, so that it never hangs. Inside, await sees a wait that has no
// end. Outside, on the real clock, a watchdog sees virtual time that does not move, or not fast enough.

// The limits on a run, in its own time.
const (
	longestVirtualSilence = 24 * time.Hour
	longestRealSilence    = 5 * time.Minute
	// These are how long calls may go on while no workflow arrives or ends.
	longestVirtualTurn = 7 * 24 * time.Hour
	longestRealTurn    = 10 * time.Minute
)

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

// glanceInterval is how often the run is checked for a real wait. That stops nothing, and takes microseconds.
const glanceInterval = 5 * time.Millisecond

// A pulse is what can be seen of a run from outside.
type pulse struct {
	turns    atomic.Int64 // workflows that arrived or ended
	events   atomic.Int64 // those, calls and uses of tools
	open     atomic.Int64 // workflows that are under way, and start
	work     atomic.Int64 // since the last turn
	begun    atomic.Bool  // there is a provider
	started  atomic.Bool  // start has returned
	stopping atomic.Bool  // the program's context has ended
	realWait atomic.Int64 // the real time for which the program has waited for something real
	// over is set from outside when the run has ended or is given up. A channel could not be shared with the bubble.
	over atomic.Bool
}

var errGivenUp = errors.New("the run was given up")

func (p *pulse) turn() {
	p.turns.Add(1)
	p.work.Store(0)
	p.events.Add(1)
}

// await returns what the feeder does, unless the program goes silent or goes on without end.
func (r *run) await(fed <-chan error) error {
	longestSilence := longestVirtualSilence
	longestTurn := longestVirtualTurn
	if r.realTime {
		longestSilence = longestRealSilence
		longestTurn = longestRealTurn
	}
	const beat = 10 * time.Second
	beats := time.NewTicker(beat)
	defer beats.Stop()
	var silence, sinceTurn stillness
	for !r.over.Load() {
		select {
		case err := <-fed:
			return err
		case <-beats.C:
		}
		silentFor := beat * time.Duration(silence.observe(r.events.Load()))
		endlessFor := beat * time.Duration(sinceTurn.observe(r.turns.Load()))
		switch {
		case r.open.Load() == 0: // it is only a long way to the next arrival
		case silentFor >= longestSilence:
			return silentError(longestSilence, bubble.Peers())
		case endlessFor >= longestTurn:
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
	glances := time.NewTicker(glanceInterval)
	defer glances.Stop()
	dog := watchdog{pulse: &r.pulse, arrivals: int64(len(r.arrivals)), interval: r.pollInterval, goroutines: b.Goroutines}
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
		case <-glances.C:
			if r.started.Load() && !r.stopping.Load() && bubble.Idle() {
				r.realWait.Add(int64(glanceInterval))
			}
		}
	}
}

type watchdog struct {
	*pulse
	arrivals   int64
	interval   time.Duration
	goroutines func() []bubble.Goroutine

	silence  stillness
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

// A stillness counts the looks for which a counter has stood still.
type stillness struct {
	last  int64
	looks int
}

func (s *stillness) observe(counter int64) (looks int) {
	s.looks++
	if counter != s.last {
		s.last = counter
		s.looks = 0
	}
	return s.looks
}
