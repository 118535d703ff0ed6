package flowcore

import (
	"context"
	"slices"
	"sync"
)

// waitForRoom unlocks the run while it waits. The run cannot close meanwhile.
// It does not wait where the pushing job may be what keeps the queue from moving.
func (s *scheduler) waitForRoom(ctx context.Context) error {
	if s.hasRoom() {
		return nil
	}
	if pusher := jobOf(ctx); pusher != nil {
		wait := blockedJobs.add(pusher, s)
		if wait == nil {
			return nil
		}
		defer blockedJobs.remove(wait)
	}
	for !s.hasRoom() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.blockedPushes++
		s.engine.unlock()
		select {
		case <-s.room:
		case <-ctx.Done():
		}
		s.mu.Lock()
		s.blockedPushes--
	}
	return nil
}

// A pushWait is a job that waits for room in a run. It holds up its own run, and
// those that that is nested in.
type pushWait struct {
	holdsUp []*scheduler
	target  *scheduler
}

// blockedJobs spans all runs, since any of them can push to each other in a circle.
var blockedJobs = waitGraph{waits: map[*scheduler]map[*scheduler]int{}}

// A waitGraph says which runs wait for which. Its lock is taken inside a run's.
type waitGraph struct {
	mu    sync.Mutex
	waits map[*scheduler]map[*scheduler]int // how many pushes, by the run held up and the target
}

// add notes that pusher is about to wait for target. It returns nil if that might never end.
func (g *waitGraph) add(pusher *jobContext, target *scheduler) *pushWait {
	if pusher.wouldStallDriver() {
		return nil
	}
	w := &pushWait{target: target}
	for c := range pusher.andOuter {
		if c.mayHoldUp(target) {
			return nil
		}
		w.holdsUp = append(w.holdsUp, c.job.sched)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reaches(target, w.holdsUp) {
		return nil
	}
	for _, run := range w.holdsUp {
		if g.waits[run] == nil {
			g.waits[run] = map[*scheduler]int{}
		}
		g.waits[run][target]++
	}
	return w
}

// reaches reports whether from is one of the runs, or waits for one. add lets no circle in.
func (g *waitGraph) reaches(from *scheduler, runs []*scheduler) bool {
	if slices.Contains(runs, from) {
		return true
	}
	for next := range g.waits[from] {
		if g.reaches(next, runs) {
			return true
		}
	}
	return false
}

func (g *waitGraph) remove(w *pushWait) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, run := range w.holdsUp {
		targets := g.waits[run]
		targets[w.target]--
		if targets[w.target] == 0 {
			delete(targets, w.target)
		}
		if len(targets) == 0 {
			delete(g.waits, run)
		}
	}
}

// wouldStallDriver reports whether the caller may be a PollDriver's one running job.
func (c *jobContext) wouldStallDriver() bool {
	_, polled := c.job.sched.engine.(*PollDriver)
	return polled && c.job.valid() && !c.job.attempt.inBlocking.Load()
}

// mayHoldUp reports whether the job holds something that target's tasks can wait for.
func (c *jobContext) mayHoldUp(target *scheduler) bool {
	sharesSupervision := c.supervision != nil && slices.ContainsFunc(target.stages, func(stage anyStage) bool {
		return stage.supervision() == c.supervision
	})
	// Any run can come to wait for a limiter or a cap, since Describe chooses them for each attempt.
	return c.job.valid() && (c.holdsSlot() || c.holdsRoom() || sharesSupervision)
}
