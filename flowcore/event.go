package flowcore

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// An Event is one step of a packet at a stage.
type Event struct {
	Kind    ledger.Event
	Stage   string
	Packet  int64 // the packet's number: how many were pushed before it
	Attempt int   // counted from 1
	Err     error // for error and cancel events
	// How many attempts wait in the stage's queue, and how many hold its slots,
	// after the step.
	Queued, InFlight int

	Time    time.Time
	Context context.Context //nolint:containedctx // the run's, for the caller's span and values
	// Model and Cost are the attempt's so far, with the calls that it has made.
	// A push has neither, as it comes before Describe.
	Model string
	Cost  ledger.Money
}

// post brings the ledger, if there is one, up to date with e and the events. e may be nil.
// It must stay small enough to be inlined, as each frame counts: see ledger's findTariff.
func (s *scheduler) post(e *ledger.Entry, kinds ...ledger.Event) {
	if book := s.config.Ledger; book != nil {
		book.PostUnder(s.budgets, e, kinds...)
	}
}

// emit reports the attempt's events to the ledger, which also bills it, and then to the
// observers. So both see the same ones in the same order. Only an error or a cancel event carries err.
func (a *attempt) emit(err error, kinds ...ledger.Event) {
	s := a.sched
	s.post(&a.entry, kinds...)
	if len(s.config.Observers) > 0 {
		a.notify(err, kinds)
	}
}

func (a *attempt) notify(err error, kinds []ledger.Event) {
	event := a.task.newEvent()
	event.Attempt = a.entry.Attempt // the task's count moves on when it is hedged
	event.Model = a.entry.Model
	event.Cost = a.cost()
	for _, kind := range kinds {
		event.Kind = kind
		if kind == ledger.Error || kind == ledger.Cancel {
			event.Err = err
		}
		a.sched.notify(&event)
	}
}

// emitPush only counts the event, unless it is observed. A push has nothing to bill, so
// one call of the ledger can take a whole batch of them, before the next pull.
func (t *task[In, Out]) emitPush() {
	sched := t.stage.sched
	sched.unpostedPushes++
	if len(sched.config.Observers) > 0 {
		t.notifyPush()
	}
}

func (t *task[In, Out]) notifyPush() {
	t.stage.sched.postPushes()
	event := t.newEvent()
	event.Kind = ledger.Push
	t.stage.sched.notify(&event)
}

var pushes = [256]ledger.Event{} // Push is the zero Event

func (s *scheduler) postPushes() {
	for s.unpostedPushes > 0 {
		n := min(s.unpostedPushes, len(pushes))
		s.unpostedPushes -= n
		s.post(nil, pushes[:n]...)
	}
}

func (t *task[In, Out]) newEvent() Event {
	s := t.stage
	return Event{
		Stage:    s.Name,
		Packet:   t.packet.id,
		Attempt:  t.attempts,
		Queued:   s.queue.len + s.waiting,
		InFlight: s.inFlight,
		Time:     time.Now(),
		Context:  s.sched.ctx,
	}
}

func (s *scheduler) notify(event *Event) {
	for _, observer := range s.config.Observers {
		s.observe(observer, event)
	}
}

func (s *scheduler) observe(observer func(Event), event *Event) {
	defer s.recoverHook()
	observer(*event)
}
