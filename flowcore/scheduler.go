package flowcore

import (
	"cmp"
	"container/heap"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/slab"
)

// A trip is one packet's way through a flow, or one branch of that way.
type trip struct {
	id    int64
	root  bool // pushed by the user and not yet ended
	index int  // of a branch, in its fork
	cause *cancellation
	at    place // where it is now; nil while being handed on
	fork  place // that a branch returns to
	node  *node // in a pushed graph
}

// A place holds trips: a packet at a stage, a fork, or a node of a graph.
type place interface {
	// cancel acts on the trip's cause, which has just been set.
	cancel()
}

func (t *trip) cancel(cause *cancellation) {
	if t.cause == nil || t.cause.gentle && !cause.gentle {
		t.cause = cause
		if t.at != nil {
			t.at.cancel()
		}
	}
}

// stock is the memory that one run leaves to the next.
type stock struct {
	trips    slab.Slab[trip]
	attempts slab.Slab[attempt]
}

var stocks slab.Pool[stock]

// A puller is a station, whatever its types.
type puller interface {
	pull()
	close()
}

// run is the scheduler behind a Run. One lock guards it with all its stations,
// trips and attempts; methods expect it to be held unless they say otherwise.
type run struct {
	Config
	mu     *sync.Mutex
	engine engine
	ctx    context.Context //nolint:containedctx // a run is one operation
	unhook func() bool     // from ctx; nil if it cannot be cancelled
	*stock

	entry    interface{ full() bool }
	stations []puller // downstream first, so that room opens up before it is needed
	ready    nodeHeap
	spec     Spec // scratch space for Describe

	pushed  int64
	live    int // packets that have not ended
	blocked int // callers of Push that wait for room
	room    chan struct{}
	done    chan struct{}

	cause           *cancellation
	failure         error
	cutShort        bool
	awaited, closed bool
}

func (r *run) init(ctx context.Context, config Config) {
	if config.Driver == nil {
		config.Driver = Goroutines{}
	}
	r.Config, r.ctx = config, ctx
	r.engine = config.Driver.engine()
	r.mu = r.engine.mutex()
	r.stock = stocks.Get()
	r.room, r.done = make(chan struct{}, 1), make(chan struct{})
}

// open takes the lock itself.
func (r *run) open() {
	r.mu.Lock()
	defer r.release()
	if r.ctx.Done() != nil {
		r.unhook = context.AfterFunc(r.ctx, r.kick)
	}
	if err := cmp.Or(r.engine.attach(r), r.check()); err != nil {
		r.cancel(&cancellation{reason: err})
	}
}

// await takes the lock itself.
func (r *run) await() error {
	r.mu.Lock()
	r.awaited = true
	r.release()
	<-r.done

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stock != nil {
		if r.unhook != nil {
			r.unhook()
		}
		r.engine.detach(r)
		for _, s := range r.stations {
			s.close()
		}
		stocks.Put(r.stock)
		r.stock = nil
	}
	if r.failure == nil && r.cutShort {
		return r.cause
	}
	return r.failure
}

// kick takes the lock itself, to act on a change outside the run.
func (r *run) kick() {
	r.mu.Lock()
	r.release()
}

// release settles the run and unlocks it.
func (r *run) release() {
	r.settle()
	r.engine.unlock()
}

// settle does all that the last change made possible: pushes, then pulls.
func (r *run) settle() {
	if r.closed {
		return
	}
	r.checkContext()
	for {
		for len(r.ready) > 0 {
			n, _ := heap.Pop(&r.ready).(*node)
			n.enter()
		}
		for _, s := range r.stations {
			s.pull()
		}
		if len(r.ready) == 0 {
			break
		}
	}
	if r.blocked > 0 && (r.cause != nil || !r.entry.full()) {
		select {
		case r.room <- struct{}{}:
		default:
		}
	}
	if r.awaited && r.live+r.blocked == 0 {
		r.closed = true
		close(r.done)
	}
}

// checkContext cancels at once rather than when the context's callback gets to
// run, so that no job starts after the caller's cancel has returned.
func (r *run) checkContext() {
	if r.unhook != nil && !r.cause.hard() && r.ctx.Err() != nil {
		r.cancel(&cancellation{reason: contextReason(r.ctx)})
	}
}

func (r *run) withinBudget() bool {
	if r.Budget > 0 && r.Ledger.Spent() >= r.Budget {
		r.cancel(&cancellation{reason: ErrBudget, gentle: true})
		return false
	}
	return true
}

func (r *run) cancel(cause *cancellation) {
	if r.closed || r.cause.hard() || r.cause != nil && cause.gentle {
		return
	}
	r.cause = cause
	var live []*trip
	for t := range r.trips.All() {
		if t.root {
			live = append(live, t)
		}
	}
	slices.SortFunc(live, func(a, b *trip) int { return cmp.Compare(a.id, b.id) })
	for _, t := range live {
		if t.root {
			t.cancel(cause)
		}
	}
}

// refusal is what Push returns for a packet that it has taken.
func (r *run) refusal() error {
	r.checkContext()
	if r.cause == nil {
		return nil
	}
	return r.cause
}

// waitForRoom may unlock the run for a while.
func (r *run) waitForRoom(ctx context.Context) error {
	if r.closed {
		return ErrClosed
	}
	for r.cause == nil && r.entry.full() && ctx.Value(insideJob{}) != r {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.blocked++
		r.engine.unlock()
		select {
		case <-r.room:
		case <-ctx.Done():
		}
		r.mu.Lock()
		r.blocked--
	}
	return nil
}

// depart begins the trip of a pushed packet.
func (r *run) depart() *trip {
	t := r.trips.Get()
	t.id, t.root, t.cause = r.pushed, true, r.cause
	r.pushed++
	r.live++
	return t
}

// arrive ends it.
func (r *run) arrive(t *trip, err error) {
	if t.node != nil {
		t.node.ended(err)
	}
	r.recycle(t)
	r.live--
	switch {
	case err == nil:
	case !isFailure(err):
		r.cutShort = r.cutShort || r.cause != nil
	case r.failure == nil:
		r.failure = err
		if r.FailFast {
			r.cancel(&cancellation{reason: errFailed})
		}
	}
}

func (r *run) recycle(t *trip) {
	*t = trip{}
	r.trips.Put(t)
}

// after calls fire with the lock held, unless the timer is stopped first.
func (r *run) after(d time.Duration, fire func()) timer {
	return r.engine.after(d, func() {
		fire()
		r.settle()
	})
}
