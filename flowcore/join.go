package flowcore

import (
	"errors"
	"slices"
)

// A JoinMode says what one branch's error means for the others.
type JoinMode uint8

const (
	// WaitAll lets every branch end, and passes on their results whatever they are.
	WaitAll JoinMode = iota
	// FailFast cancels the other branches, and fails the packet with that error.
	FailFast

	firstSuccess // of First, which has no Results to pass on but the winner's
)

// A Pair holds the results of a [Join].
type Pair[A, B any] struct {
	A Result[A]
	B Result[B]
}

// A Triple holds the results of a [Join3].
type Triple[A, B, C any] struct {
	A Result[A]
	B Result[B]
	C Result[C]
}

// Join sends each packet down both flows and brings their results together.
// A join holds no slot while it waits. Joins nest.
func Join[In, A, B any](mode JoinMode, a Flow[In, A], b Flow[In, B]) Flow[In, Pair[A, B]] {
	return Flow[In, Pair[A, B]]{build: func(sched *scheduler, next port[Pair[A, B]]) port[In] {
		join := &joinRun[Pair[A, B]]{sched: sched, mode: mode, next: next}
		return &joinEntry[In, Pair[A, B]]{join: join, branches: []port[In]{
			buildBranch(join, a, func(p *Pair[A, B], _ int) *Result[A] { return &p.A }),
			buildBranch(join, b, func(p *Pair[A, B], _ int) *Result[B] { return &p.B }),
		}}
	}}
}

// Join3 is [Join] for three flows.
func Join3[In, A, B, C any](mode JoinMode, a Flow[In, A], b Flow[In, B], c Flow[In, C]) Flow[In, Triple[A, B, C]] {
	return Flow[In, Triple[A, B, C]]{build: func(sched *scheduler, next port[Triple[A, B, C]]) port[In] {
		join := &joinRun[Triple[A, B, C]]{sched: sched, mode: mode, next: next}
		return &joinEntry[In, Triple[A, B, C]]{join: join, branches: []port[In]{
			buildBranch(join, a, func(t *Triple[A, B, C], _ int) *Result[A] { return &t.A }),
			buildBranch(join, b, func(t *Triple[A, B, C], _ int) *Result[B] { return &t.B }),
			buildBranch(join, c, func(t *Triple[A, B, C], _ int) *Result[C] { return &t.C }),
		}}
	}}
}

// Scatter sends each element of a packet through the flow each, and gathers the
// results in the same order. The elements of all packets share that flow's limits.
func Scatter[In, Out any](mode JoinMode, each Flow[In, Out]) Flow[[]In, []Result[Out]] {
	return Flow[[]In, []Result[Out]]{build: func(sched *scheduler, next port[[]Result[Out]]) port[[]In] {
		join := &joinRun[[]Result[Out]]{sched: sched, mode: mode, next: next}
		element := func(all *[]Result[Out], i int) *Result[Out] { return &(*all)[i] }
		return &scatterEntry[In, Out]{join: join, each: buildBranch(join, each, element)}
	}}
}

// A joinEntry is the port into a Join or a Join3.
type joinEntry[In, Results any] struct {
	join     *joinRun[Results]
	branches []port[In]
}

func (e *joinEntry[In, Results]) full() bool { return slices.ContainsFunc(e.branches, port[In].full) }

func (e *joinEntry[In, Results]) deliver(p *packet, in In, err error) {
	var results Results
	e.join.fork(p, err, results, len(e.branches), func(i int, branch *packet) {
		e.branches[i].deliver(branch, in, nil)
	})
}

// A scatterEntry is the port into a Scatter.
type scatterEntry[In, Out any] struct {
	join *joinRun[[]Result[Out]]
	each port[In]
}

// full also asks what follows the join, because an empty slice goes straight there.
func (e *scatterEntry[In, Out]) full() bool { return e.each.full() || e.join.full() }

func (e *scatterEntry[In, Out]) deliver(p *packet, in []In, err error) {
	results := make([]Result[Out], len(in))
	e.join.fork(p, err, results, len(in), func(i int, branch *packet) {
		e.each.deliver(branch, in[i], nil)
	})
}

// A branchExit is the port at the end of one of a join's flows.
type branchExit[Out, Results any] struct {
	*joinRun[Results]
	// resultOf points to where the branch with that index puts its result.
	resultOf func(results *Results, index int) *Result[Out]
}

// buildBranch builds f as one of join's flows, and returns the port into it.
func buildBranch[In, Out, Results any](
	join *joinRun[Results], f Flow[In, Out], resultOf func(*Results, int) *Result[Out],
) port[In] {
	return f.build(join.sched, &branchExit[Out, Results]{joinRun: join, resultOf: resultOf})
}

func (e *branchExit[Out, Results]) deliver(branch *packet, value Out, err error) {
	f, _ := branch.fork.(*fork[Results]) // only this join's branches come here
	*e.resultOf(&f.results, branch.index) = Result[Out]{Value: value, Err: err}
	f.branchEnded(branch, err)
}

// First sends each packet down all the flows, and passes on the result of the first
// that succeeds. The others are cancelled, waited for and billed, and a job of theirs
// that succeeds all the same earns nothing. If none succeeds, the packet fails with
// the first error. First panics if it is given no flow.
func First[In, Out any](flows ...Flow[In, Out]) Flow[In, Out] {
	if len(flows) == 0 {
		panic("flowcore: First needs at least one flow")
	}
	flows = slices.Clone(flows)
	return Flow[In, Out]{build: func(sched *scheduler, next port[Out]) port[In] {
		join := &joinRun[Out]{sched: sched, mode: firstSuccess, next: next}
		entry := &joinEntry[In, Out]{join: join}
		for _, flow := range flows {
			entry.branches = append(entry.branches, flow.build(sched, &firstExit[Out]{join}))
		}
		return entry
	}}
}

// A firstExit is the port at the end of each of First's flows.
type firstExit[Out any] struct{ *joinRun[Out] }

func (e *firstExit[Out]) deliver(branch *packet, value Out, err error) {
	f, _ := branch.fork.(*fork[Out]) // only this join's branches come here
	if err == nil && !f.won {
		f.won = true
		f.results = value
		f.cancelBranches(&cancellation{reason: errLost})
	}
	f.branchEnded(branch, err)
}

// A joinRun is a Join, Join3, Scatter or First in one run. Results is what it
// gathers for each packet: a Pair, a Triple, a slice or the winner's value.
type joinRun[Results any] struct {
	sched *scheduler
	mode  JoinMode
	next  port[Results]
}

// full is that of the ports at the end of the join's flows, which embed the join.
func (j *joinRun[Results]) full() bool { return j.next.full() }

// A fork holds one packet at a join until all its branches have ended. It is
// guarded by the run's lock.
type fork[Results any] struct {
	join     *joinRun[Results]
	parent   *packet
	branches []*packet // nil where one has ended
	pending  int       // branches that have not ended, plus one while they are being sent

	results         Results
	err             error // the first failure; while there is none, the first other error
	branchCancelled bool
	won             bool // a branch of First has succeeded
}

// fork makes n branches of parent, which will fill in results, and calls send
// with each. A packet that has ended an earlier stage with err is only passed on.
func (j *joinRun[Results]) fork(parent *packet, err error, results Results, n int, send func(i int, branch *packet)) {
	if err != nil {
		var none Results
		j.next.deliver(parent, none, err)
		return
	}
	f := &fork[Results]{
		join:     j,
		parent:   parent,
		branches: make([]*packet, n),
		pending:  n + 1,
		results:  results,
	}
	parent.holder = f
	// All the branches exist before one is sent, since a branch can end as it is
	// sent and must then be able to cancel the others.
	for i := range f.branches {
		f.branches[i] = j.sched.newBranch(parent, f, i)
	}
	for i, branch := range f.branches {
		send(i, branch)
	}
	f.countDown()
}

func (f *fork[Results]) cancel() { f.cancelBranches(f.parent.cause) }

func (f *fork[Results]) cancelBranches(cause *cancellation) {
	for _, branch := range f.branches {
		if branch != nil {
			branch.cancel(cause)
		}
	}
}

func (f *fork[Results]) branchEnded(branch *packet, err error) {
	f.branches[branch.index] = nil
	f.join.sched.recyclePacket(branch)
	if err != nil {
		f.noteError(err)
	}
	f.countDown()
}

func (f *fork[Results]) noteError(err error) {
	failed := isFailure(err)
	if !failed && errors.Is(err, ErrCancelled) {
		f.branchCancelled = true
	}
	if f.err != nil {
		if failed && !isFailure(f.err) {
			f.err = err // a cancellation must not hide a real error
		}
		return
	}
	f.err = err
	// If the whole packet is cancelled, its branches have that cause already. It
	// may be one that lets them finish, and only a real failure overrides that.
	if f.join.mode == FailFast && (failed || f.parent.cause == nil) {
		f.cancelBranches(&cancellation{reason: errBranchFailed})
	}
}

// countDown sends the parent on once nothing is pending.
func (f *fork[Results]) countDown() {
	f.pending--
	if f.pending > 0 {
		return
	}
	// WaitAll leaves the branches' errors in their results. The packet itself has
	// one only if it was cancelled, and that cost it a branch.
	cutShort := f.parent.cause != nil && f.branchCancelled
	if f.won || f.join.mode == WaitAll && !cutShort {
		f.err = nil
	}
	f.parent.holder = nil
	f.join.next.deliver(f.parent, f.results, f.err)
}
