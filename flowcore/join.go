package flowcore

import "slices"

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
	if err != nil {
		e.join.skip(p, err)
		return
	}
	var results Results
	e.join.fork(p, results, len(e.branches), func(i int, branch *packet) {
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
	if err != nil {
		e.join.skip(p, err)
		return
	}
	results := make([]Result[Out], len(in))
	e.join.fork(p, results, len(in), func(i int, branch *packet) {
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
