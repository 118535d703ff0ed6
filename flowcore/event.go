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

// emit reports t's events to the ledger and then to the observers. Every event
// takes this path, so both see the same ones in the same order. A charge is no
// event, and reaches the ledger through attempt.postBill.
//
// The ledger also bills a, which is nil for a push. Only an error or a cancel event
// carries err.
func (s *stageRun[In, Out]) emit(t *task[In, Out], a *attempt, err error, kinds ...ledger.Event) {
	config := &s.sched.config
	if config.Ledger != nil {
		var entry *ledger.Entry
		if a != nil {
			entry = &a.entry
		}
		config.Ledger.Post(entry, kinds...)
	}
	if len(config.Observers) > 0 {
		s.notify(t, a, err, kinds)
	}
}

func (s *stageRun[In, Out]) notify(t *task[In, Out], a *attempt, err error, kinds []ledger.Event) {
	event := Event{
		Stage:    s.Name,
		Packet:   t.packet.id,
		Attempt:  t.attempts,
		Queued:   s.queue.len + s.waiting,
		InFlight: s.inFlight,
		Time:     time.Now(),
		Context:  s.sched.ctx,
	}
	if a != nil {
		event.Attempt = a.entry.Attempt // the task's count moves on when it is hedged
		event.Model = a.entry.Model
		event.Cost = a.cost()
	}
	for _, kind := range kinds {
		event.Kind = kind
		if kind == ledger.Error || kind == ledger.Cancel {
			event.Err = err
		}
		for _, observer := range s.sched.config.Observers {
			s.sched.observe(observer, &event)
		}
	}
}
