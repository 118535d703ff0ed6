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
	return Flow[In, Pair[A, B]]{func(r *run, next port[Pair[A, B]]) port[In] {
		j := &junction[Pair[A, B]]{r, mode, next}
		return &split[In, Pair[A, B]]{j, []port[In]{
			branch(j, a, func(p *Pair[A, B], _ int) *Result[A] { return &p.A }),
			branch(j, b, func(p *Pair[A, B], _ int) *Result[B] { return &p.B }),
		}}
	}}
}

// Join3 is [Join] for three flows.
func Join3[In, A, B, C any](mode JoinMode, a Flow[In, A], b Flow[In, B], c Flow[In, C]) Flow[In, Triple[A, B, C]] {
	return Flow[In, Triple[A, B, C]]{func(r *run, next port[Triple[A, B, C]]) port[In] {
		j := &junction[Triple[A, B, C]]{r, mode, next}
		return &split[In, Triple[A, B, C]]{j, []port[In]{
			branch(j, a, func(t *Triple[A, B, C], _ int) *Result[A] { return &t.A }),
			branch(j, b, func(t *Triple[A, B, C], _ int) *Result[B] { return &t.B }),
			branch(j, c, func(t *Triple[A, B, C], _ int) *Result[C] { return &t.C }),
		}}
	}}
}

// Scatter sends each element of a packet through each, and gathers the results
// in the same order. The elements of all packets share each's limits.
func Scatter[In, Out any](mode JoinMode, each Flow[In, Out]) Flow[[]In, []Result[Out]] {
	return Flow[[]In, []Result[Out]]{func(r *run, next port[[]Result[Out]]) port[[]In] {
		j := &junction[[]Result[Out]]{r, mode, next}
		return &scatter[In, Out]{j, branch(j, each, func(all *[]Result[Out], i int) *Result[Out] { return &(*all)[i] })}
	}}
}

// A junction is a join in one run. S is what it gathers.
type junction[S any] struct {
	run  *run
	mode JoinMode
	next port[S]
}

// A fork is one packet's stay in a junction.
type fork[S any] struct {
	*junction[S]
	parent   *trip
	branches []*trip // nil where one has ended
	open     int
	gathered S
	err      error // the first, a failure before a cancellation
	cutShort bool  // a branch was cancelled
}

// start forks t into n branches, or passes on its error.
func (j *junction[S]) start(t *trip, err error, gathered S, n int, send func(i int, branch *trip)) {
	if err != nil {
		var none S
		j.next.deliver(t, none, err)
		return
	}
	// One more than n, so that the fork outlives branches that end as they are sent.
	f := &fork[S]{junction: j, parent: t, branches: make([]*trip, n), open: n + 1, gathered: gathered}
	t.at = f
	for i := range f.branches {
		b := j.run.trips.Get()
		b.id, b.index, b.cause, b.fork = t.id, i, t.cause, f
		f.branches[i] = b
	}
	for i, b := range f.branches {
		send(i, b)
	}
	f.close()
}

func (f *fork[S]) cancel() { f.cancelBranches(f.parent.cause) }

func (f *fork[S]) cancelBranches(cause *cancellation) {
	for _, b := range f.branches {
		if b != nil {
			b.cancel(cause)
		}
	}
}

func (f *fork[S]) arrive(b *trip, err error) {
	f.branches[b.index] = nil
	f.run.recycle(b)
	f.cutShort = f.cutShort || !isFailure(err) && errors.Is(err, ErrCancelled)
	switch {
	case err == nil:
	case f.err == nil:
		f.err = err
		if f.mode == FailFast && (f.parent.cause == nil || isFailure(err)) {
			f.cancelBranches(&cancellation{reason: errSibling})
		}
	case isFailure(err) && !isFailure(f.err):
		f.err = err
	}
	f.close()
}

func (f *fork[S]) close() {
	if f.open--; f.open > 0 {
		return
	}
	if f.mode == WaitAll && (f.parent.cause == nil || !f.cutShort) {
		f.err = nil
	}
	f.parent.at = nil
	f.next.deliver(f.parent, f.gathered, f.err)
}

// split is the way into a Join.
type split[In, S any] struct {
	*junction[S]
	branches []port[In]
}

func (s *split[In, S]) full() bool { return slices.ContainsFunc(s.branches, port[In].full) }

func (s *split[In, S]) deliver(t *trip, in In, err error) {
	var gathered S
	s.start(t, err, gathered, len(s.branches), func(i int, b *trip) { s.branches[i].deliver(b, in, nil) })
}

// scatter is the way into a Scatter.
type scatter[In, Out any] struct {
	*junction[[]Result[Out]]
	each port[In]
}

// An empty slice goes straight through, so what follows must have room too.
func (s *scatter[In, Out]) full() bool { return s.each.full() || s.next.full() }

func (s *scatter[In, Out]) deliver(t *trip, in []In, err error) {
	s.start(t, err, make([]Result[Out], len(in)), len(in), func(i int, b *trip) { s.each.deliver(b, in[i], nil) })
}

// gather is the end of one branch.
type gather[T, S any] struct {
	*junction[S]
	slot func(gathered *S, index int) *Result[T]
}

func branch[In, T, S any](j *junction[S], f Flow[In, T], slot func(*S, int) *Result[T]) port[In] {
	return f.build(j.run, &gather[T, S]{j, slot})
}

func (g *gather[T, S]) full() bool { return g.next.full() }

func (g *gather[T, S]) deliver(b *trip, value T, err error) {
	f, _ := b.fork.(*fork[S])
	*g.slot(&f.gathered, b.index) = Result[T]{value, err}
	f.arrive(b, err)
}
