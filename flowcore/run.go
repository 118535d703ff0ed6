package flowcore

import "context"

// A Run is one execution of a flow. Jobs start as packets are pushed. Its
// methods are safe for concurrent use, and Await must be called.
type Run[In any] struct {
	run   run
	entry port[In]
}

// Start begins a run. The sink, which may be nil, is a hook that gets the
// result of every packet once, with the packet's number: how many were pushed
// before it. A faulty config gives a run that is cancelled with that reason.
func (f Flow[In, Out]) Start(ctx context.Context, config Config, sink func(packet int64, r Result[Out])) *Run[In] {
	r := new(Run[In])
	r.run.init(ctx, config)
	r.entry = f.build(&r.run, &exit[Out]{&r.run, sink})
	r.run.entry = r.entry
	r.run.open()
	return r
}

// exit is the port after the last stage.
type exit[T any] struct {
	run  *run
	sink func(int64, Result[T])
}

func (e *exit[T]) full() bool { return false }

func (e *exit[T]) deliver(t *trip, value T, err error) {
	if e.sink != nil {
		e.sink(t.id, Result[T]{value, err})
	}
	e.run.arrive(t, err)
}

// Push adds a packet, first waiting for room if the queue is bounded. From
// inside one of the run's own jobs pass [Job.Context]: then it never waits,
// since the job may hold the very slot that would make room.
//
// If ctx ends during the wait, or the run has been awaited, nothing is pushed.
// A cancelled run takes the packet, cancels it, and returns the reason.
func (r *Run[In]) Push(ctx context.Context, in In) (Ticket, error) {
	s := &r.run
	s.mu.Lock()
	defer s.release()
	if err := s.waitForRoom(ctx); err != nil {
		return Ticket{}, err
	}
	t := s.depart()
	ticket := Ticket{s, t, t.id}
	r.entry.deliver(t, in, nil)
	return ticket, s.refusal()
}

// PushAll adds a packet for each value in one step, before any is pulled.
// It ignores the queue's bound, as the values are in memory already.
func (r *Run[In]) PushAll(values []In) error {
	s := &r.run
	s.mu.Lock()
	defer s.release()
	if s.closed {
		return ErrClosed
	}
	for _, in := range values {
		r.entry.deliver(s.depart(), in, nil)
	}
	return s.refusal()
}

// Await waits until every packet has ended, including those pushed meanwhile,
// and closes the run. It returns the first [StageError] that a packet ended
// with; else, if the run was cut short, the reason; else nil.
func (r *Run[In]) Await() error { return r.run.await() }

// A Ticket refers to one pushed packet.
type Ticket struct {
	run  *run
	trip *trip
	id   int64
}

// Packet returns the packet's number, as the sink, events and ledger have it.
func (t Ticket) Packet() int64 { return t.id }

// Cancel gives up the packet wherever it is. It does nothing if it has ended.
func (t Ticket) Cancel() {
	if t.run == nil {
		return
	}
	t.run.mu.Lock()
	defer t.run.release()
	if !t.run.closed && t.trip.root && t.trip.id == t.id {
		t.trip.cancel(&cancellation{reason: errTicket})
	}
}
