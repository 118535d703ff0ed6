package program

import (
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
	// endlessAfter is how long calls may go on while no workflow arrives or ends.
	endlessAfter = 10 * time.Minute
)

// The watchdog's limits are counts of its polls, so that a machine that stalls does not trip them.
const (
	stuckPolls   = 8   // with every goroutine blocked
	busyPolls    = 40  // with no call; and the least before a run is called endless
	longestPolls = 480 // with no workflow that arrives or ends, whatever else happens
)

const defaultPollInterval = 250 * time.Millisecond

// A pulse is what can be seen of a run from outside.
type pulse struct {
	turns   atomic.Int64 // workflows that arrived or ended
	events  atomic.Int64 // those, calls and uses of tools
	open    atomic.Int64 // workflows that are under way, and start
	clock   atomic.Int64 // the run's own time, to a beat
	started atomic.Bool  // start has returned
	// over is set from outside when the run has ended or is given up. A channel could not be shared with the bubble.
	over atomic.Bool
}

var errGivenUp = errors.New("the run was given up")

func (p *pulse) turn() {
	p.turns.Add(1)
	p.events.Add(1)
}

// await returns what the feeder does, unless the program goes silent or goes on without end.
func (r *run) await(fed <-chan error) error {
	longestSilence := longestVirtualSilence
	if r.realTime {
		longestSilence = longestRealSilence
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
		r.clock.Add(int64(beat))
		silentFor := beat * time.Duration(silence.observe(r.events.Load()))
		endlessFor := beat * time.Duration(sinceTurn.observe(r.turns.Load()))
		switch {
		case r.open.Load() == 0: // it is only a long way to the next arrival
		case silentFor >= longestSilence:
			return silentError(longestSilence, bubble.Peers())
		case r.realTime && endlessFor >= endlessAfter:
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
	dog := watchdog{pulse: &r.pulse, network: &r.network, interval: r.pollInterval, goroutines: b.Goroutines}
	for {
		select {
		case <-b.Done():
			if err == nil && b.Leaked() {
				return leakError(b.Goroutines())
			}
			return errors.Join(err, b.Err())
		case <-polls.C:
			if err := dog.poll(); err != nil {
				r.giveUp(b)
				return err
			}
		}
	}
}

// giveUp lets a run with real connections wind down. If they stayed in a transport's pool, closing
// that, as httptest.Server.Close does, would touch the bubble from outside and crash the process.
func (r *run) giveUp(b *bubble.Bubble) {
	r.over.Store(true)
	if r.network.close() {
		select {
		case <-b.Done():
		case <-time.After(time.Second):
		}
	}
}

type watchdog struct {
	*pulse
	network    *network
	interval   time.Duration
	goroutines func() []bubble.Goroutine

	silence, sinceTurn stillness
	clockAtTurn        int64
	wasStuck           bool
}

func (w *watchdog) poll() error {
	silent := w.silence.observe(w.events.Load())
	sinceTurn := w.sinceTurn.observe(w.turns.Load())
	if sinceTurn == 0 {
		w.clockAtTurn = w.clock.Load()
	}
	passed := time.Duration(w.clock.Load() - w.clockAtTurn)

	// A look at the goroutines stops the world, so it is rare. One look may catch a short wait.
	if silent%(stuckPolls/2) == 0 {
		var blockers []bubble.Goroutine
		if silent > 0 {
			blockers = bubble.Blockers(w.goroutines())
		}
		if len(blockers) > 0 && w.wasStuck {
			return stuckError(blockers, w.network.firstDial())
		}
		w.wasStuck = len(blockers) > 0
	}
	switch {
	case silent >= busyPolls && w.started.Load() || silent >= longestPolls:
		return busyError(time.Duration(silent)*w.interval, w.goroutines())
	case sinceTurn >= busyPolls && passed >= endlessAfter || sinceTurn >= longestPolls:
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
