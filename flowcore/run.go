package flowcore

import (
	"cmp"
	"context"
	"errors"
)

// A Run is one execution of a flow. Jobs start as packets are pushed. Its
// methods are safe for concurrent use, and Await must be called.
type Run[In any] struct {
	sched scheduler
	entry port[In]
}

// Start begins a run. The sink, which may be nil, is a hook that gets the
// result of every packet once, with the packet's number: how many were pushed
// before it. A faulty config gives a run that is cancelled with that reason.
func (f Flow[In, Out]) Start(ctx context.Context, config Config, sink func(packet int64, r Result[Out])) *Run[In] {
	r := new(Run[In])
	s := &r.sched
	s.init(ctx, config)
	r.entry = f.build(s, &runExit[Out]{sched: s, sink: sink})

	s.mu.Lock()
	defer s.scheduleAndUnlock()
	s.entry = r.entry
	if s.ctx.Done() != nil {
		s.stopWatch = context.AfterFunc(s.ctx, s.reschedule)
	}
	driverErr := s.engine.attach(s)
	if err := cmp.Or(driverErr, s.config.check()); err != nil {
		s.cancel(&cancellation{reason: err})
	}
	return r
}

// A runExit is the port after the last stage.
type runExit[T any] struct {
	sched *scheduler
	sink  func(int64, Result[T])
}

func (e *runExit[T]) full() bool { return false }

func (e *runExit[T]) deliver(p *packet, value T, err error) {
	if e.sink != nil {
		e.callSink(p.id, Result[T]{Value: value, Err: err})
	}
	e.sched.endPacket(p, err)
}

// Push adds a packet, first waiting for room if the queue is bounded. From
// inside a job pass [Job.Context]: then it goes over the bound, and does not wait,
// wherever the job may hold the very slot that would make room.
//
// If ctx ends during the wait, or the run is closed, nothing is pushed.
// A cancelled run takes the packet, cancels it, and returns the reason.
func (r *Run[In]) Push(ctx context.Context, in In) (Ticket, error) {
	s := &r.sched
	s.mu.Lock()
	defer s.scheduleAndUnlock()
	if s.closed {
		return Ticket{}, ErrClosed
	}
	if err := s.waitForRoom(ctx); err != nil {
		return Ticket{}, err
	}
	p := s.newPacket()
	ticket := Ticket{sched: s, packet: p, id: p.id} // first, as p can end and be recycled in deliver
	r.entry.deliver(p, in, nil)
	return ticket, s.cancelled()
}

// PushAll adds a packet for each value in one step, before any is pulled.
// It ignores the queue's bound, as the values are in memory already.
func (r *Run[In]) PushAll(values []In) error {
	return r.pushEach(len(values), func(i int, p *packet) { r.entry.deliver(p, values[i], nil) })
}

// pushEach makes n packets in one step, and calls send with each.
func (r *Run[In]) pushEach(n int, send func(i int, p *packet)) error {
	s := &r.sched
	s.mu.Lock()
	defer s.scheduleAndUnlock()
	if s.closed {
		return ErrClosed
	}
	for i := range n {
		send(i, s.newPacket())
	}
	return s.cancelled()
}

// Await waits until every packet has ended, including those pushed meanwhile,
// and closes the run. It returns the first [StageError] that a packet ended
// with; else, if the run was cut short, the reason; else nil. A hook's panic is
// always in the error.
func (r *Run[In]) Await() error {
	s := &r.sched
	s.mu.Lock()
	s.awaited = true
	s.scheduleAndUnlock()
	<-s.done

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.memory != nil { // Await may be called more than once
		s.cleanUp()
	}
	switch {
	case s.hookErr != nil:
		return errors.Join(s.failure, s.hookErr)
	case s.failure == nil && s.cutShort:
		return s.cause
	}
	return s.failure
}

// A Ticket refers to one pushed packet.
type Ticket struct {
	sched  *scheduler
	packet *packet
	id     int64 // tells this packet from a later one in the same memory
}

// Packet returns the packet's number, as the sink, events and ledger have it.
func (t Ticket) Packet() int64 { return t.id }

// Cancel gives up the packet wherever it is. It does nothing if it has ended.
func (t Ticket) Cancel() {
	if t.sched == nil {
		return
	}
	t.sched.mu.Lock()
	defer t.sched.scheduleAndUnlock()
	if t.sched.closed {
		return // the packet's memory may belong to another run, under another lock
	}
	if t.packet.pushed && t.packet.id == t.id {
		t.packet.cancel(&cancellation{reason: errTicketCancelled})
	}
}
