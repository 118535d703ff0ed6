package flowcore

import (
	"context"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// A scheduler is the state of one Run, without its types. What it schedules is:
//
//   - a packet: one pushed value, or one branch of it, on its way through the flow;
//   - a task: one packet at one stage, from its first push to its result;
//   - an attempt: one try at a task, with its entry in the ledger.
//
// One lock, mu, guards the scheduler and all its stages, forks, packets, tasks
// and attempts. Their methods expect it to be held unless they say otherwise.
// Whoever makes a change that could let something start or end must call
// schedule before unlocking. So scheduling runs on the goroutine of the change.
//
// The locks of a Ledger, a Limiter, a Supervision and a Decisions are taken inside
// mu, so none of them may be held while taking it. Jobs run without mu.
//
// To follow one packet, read run.go (the push), task.go (the queue, the pull and what follows the
// job), admission.go (shared limits), attempt.go (the call of the job) and then one of the drivers.
//
// The simulator and the runners' tracker have the same scheduling rules. They share no code with
// this on purpose, so that each checks the others.
type scheduler struct {
	// These do not change once the run has started.
	config    Config
	ctx       context.Context  //nolint:containedctx // a run is one operation
	stopWatch func() bool      // stops watching ctx; nil if ctx can never end
	names     *contextNames    // nil if ctx has no labels
	outer     *jobContext      // the job that ctx comes from, if any
	within    int64            // the serial of the nearest outer attempt in the same ledger, or 0
	budgets   []*ledger.Budget // its own, and those of the runs around it
	owner     int64            // tells its jobs from those of another router, which share their code
	engine    engine
	mu        *sync.Mutex              // the engine's
	entry     interface{ full() bool } // the flow's first port, whatever its type
	stages    []anyStage               // downstream first, so that room opens up before it is needed
	room      chan struct{}            // wakes one blocked Push, which in turn wakes the next
	done      chan struct{}            // closed when the run is

	memory     *runMemory // nil once Await has given it back
	readyNodes minHeap[*node]

	pushed         int64 // packets so far, and so the next one's id
	branches       int64 // made so far
	live           int   // what keeps the run open: pushed packets, hedges that dropped out, and a spare worker
	blockedPushes  int   // callers of Push that wait for room
	unpostedPushes int   // events that the ledger has yet to be told of; 0 whenever the run is unlocked
	// awaitingLedger counts the attempts that wait for the budget. Nothing is pulled meanwhile.
	awaitingLedger int

	late lateCharges

	cause    *cancellation // why the whole run is cancelled, if it is
	cutShort bool          // a packet went without its result after that
	failure  error         // the first StageError that a packet ended with
	hookErr  error         // the first panic in a hook
	// hookJustPanicked is set until the run has been cancelled for that.
	hookJustPanicked bool
	// pullAgain is set by a pull that has ended a task. That can feed a stage that has
	// had its turn, or cancel the last task of one that waits for a supervision slot.
	pullAgain bool
	awaited   bool
	closed    bool // awaited with nothing left to do; no packet is taken any more
}

// anyStage is a stageRun, whatever its types.
type anyStage interface {
	pull()
	supervision() *Supervision
	releaseMemory()
}

// runMemory holds a run's packets and attempts. One run owns it from Start to
// Await and then leaves it to the next, so that a warm run allocates none.
type runMemory struct {
	packets  slab[packet]
	attempts slab[attempt]
	spec     Spec // passed to Describe, since a local one would escape to the heap
}

var spareMemory pool[runMemory]

// init readies s for its flow to be built. Nothing else can reach it yet, so
// it needs no lock.
func (s *scheduler) init(ctx context.Context, config Config) {
	if config.Driver == nil {
		config.Driver = Goroutines{}
	}
	s.outer = jobOf(ctx)
	if config.Ledger == nil {
		config.Ledger = s.outer.limitingLedger()
	}
	if book := config.Ledger; book != nil {
		if config.Budget > 0 {
			ctx = book.NewBudget(config.Budget, config.AllowUnpriced).Cover(ctx)
		}
		s.budgets = book.Budgets(ctx)
	}
	if w, isWatched := ctx.Value(watchKey{}).(watch); isWatched {
		config.Tracer = w.around(config, s.outer)
		s.owner = w.Owner()
	}
	s.config = config
	s.ctx = ctx
	s.names = namesIn(s.outer.withTenant(ctx))
	if outer := s.outer.billedIn(config.Ledger); outer != nil {
		s.within = outer.job.serial
	}
	s.engine = config.Driver.engine()
	s.mu = s.engine.mutex()
	s.memory = spareMemory.Get()
	s.room = make(chan struct{}, 1)
	s.done = make(chan struct{})
}

// cleanUp gives back what a closed run holds.
func (s *scheduler) cleanUp() {
	if s.stopWatch != nil {
		s.stopWatch()
	}
	s.engine.detach(s)
	for _, stage := range s.stages {
		stage.releaseMemory()
	}
	s.memory.spec = Spec{}
	s.memory.packets.Trim(s.packets())
	s.memory.attempts.Trim(s.packets())
	spareMemory.Put(s.memory)
	s.memory = nil
}

// packets returns how many there have been, which is about the most tasks or attempts at once.
func (s *scheduler) packets() int64 { return s.pushed + s.branches }

// schedule does all that the last change made possible: first pushes, then
// pulls, and then it wakes a blocked Push or closes the run.
func (s *scheduler) schedule() {
	if s.closed {
		return
	}
	s.checkContext()
	for {
		if s.hookJustPanicked {
			s.hookJustPanicked = false
			s.cancel(&cancellation{reason: s.hookErr})
		}
		for len(s.readyNodes) > 0 {
			s.readyNodes.pop().push()
		}
		if s.unpostedPushes > 0 {
			s.postPushes()
		}
		for _, stage := range s.stages {
			stage.pull()
		}
		if len(s.readyNodes) == 0 && !s.hookJustPanicked && !s.pullAgain {
			break
		}
		s.pullAgain = false
	}
	if s.blockedPushes > 0 && s.hasRoom() {
		select {
		case s.room <- struct{}{}:
		default: // a wake-up is on its way already
		}
	}
	if s.awaited && s.live == 0 && s.blockedPushes == 0 {
		s.closed = true
		close(s.done)
	}
}

func (s *scheduler) scheduleAndUnlock() {
	s.schedule()
	s.engine.unlock()
}

// reschedule acts on a change outside the run. It takes the lock itself.
func (s *scheduler) reschedule() {
	s.mu.Lock()
	s.scheduleAndUnlock()
}

// after calls fire with the lock held and then schedules, unless the timer is
// stopped first.
func (s *scheduler) after(d time.Duration, fire func()) timer {
	return s.engine.after(d, func() {
		fire()
		s.schedule()
	})
}

// hasRoom reports whether a Push may go ahead. A cancelled run always has room,
// since it queues nothing.
func (s *scheduler) hasRoom() bool { return s.cause != nil || !s.entry.full() }

// A packet is one pushed value on its way through a flow, or one branch of it
// inside a join. The value itself changes type from stage to stage, so it
// travels beside the packet.
//
// Packets come from the run's memory, and are zeroed and put back as they end.
type packet struct {
	id     int64         // shared with its branches
	pushed bool          // false for a branch, and for a packet that is not in use
	cause  *cancellation // why it is cancelled, if it is
	holder holder        // where it is now; nil while it is being handed on
	node   *node         // its place in a graph, if PushGraph pushed it

	// A branch returns to fork, where it has this index.
	fork  holder
	index int
}

// A holder is where a packet waits: in a task, a fork or a graph's node.
type holder interface {
	// cancel acts on the packet's cause, which has just been set. It is called a
	// second time if an interrupting cause follows a graceful one.
	cancel()
}

// newPacket returns the next pushed packet. In a cancelled run it is cancelled
// from the start.
func (s *scheduler) newPacket() *packet {
	p := s.memory.packets.Get()
	p.id = s.pushed
	p.pushed = true
	p.cause = s.cause
	s.pushed++
	s.live++
	return p
}

func (s *scheduler) newBranch(parent *packet, fork holder, index int) *packet {
	p := s.memory.packets.Get()
	p.id = parent.id
	p.cause = parent.cause
	p.fork = fork
	p.index = index
	s.branches++
	return p
}

// endPacket takes a pushed packet that has left the last stage.
func (s *scheduler) endPacket(p *packet, err error) {
	if p.node != nil {
		p.node.ended(err)
	}
	s.recyclePacket(p)
	s.live--
	if err != nil {
		s.noteError(err)
	}
}

// noteError keeps what Await needs to know of a packet's error.
func (s *scheduler) noteError(err error) {
	if !isFailure(err) {
		if s.cause != nil {
			s.cutShort = true
		}
		return
	}
	if s.failure != nil {
		return
	}
	s.failure = err
	if s.config.FailFast {
		s.cancel(&cancellation{reason: errPacketFailed})
	}
}

func (s *scheduler) recyclePacket(p *packet) {
	*p = packet{}
	s.memory.packets.Put(p)
}
