package flowcore

import (
	"github.com/flowbench/flowbench/flowcore/internal/slab"
	"github.com/flowbench/flowbench/ledger"
)

// A station is a stage in one run: its queue and its slots.
type station[In, Out any] struct {
	*Stage[In, Out]
	run  *run
	next port[Out]

	oldest, newest           *packet[In, Out]
	queued, inFlight, paused int
	starved                  bool // a goroutine is waiting for a supervision slot

	packets *slab.Slab[packet[In, Out]]
	spare   *slab.Pool[slab.Slab[packet[In, Out]]]
}

func (s *station[In, Out]) close() {
	s.spare.Put(s.packets)
	s.packets = nil
}

func (s *station[In, Out]) full() bool { return s.Queue > 0 && s.queued+s.paused >= s.Queue }

func (s *station[In, Out]) deliver(t *trip, in In, err error) {
	if err != nil {
		var none Out
		s.next.deliver(t, none, err)
		return
	}
	p := s.packets.Get()
	p.station, p.trip, p.in = s, t, in
	t.at = p
	s.push(p)
}

// push queues the packet's next attempt.
func (s *station[In, Out]) push(p *packet[In, Out]) {
	p.attempts++
	if p.older = s.newest; p.older != nil {
		p.older.newer = p
	} else {
		s.oldest = p
	}
	s.newest = p
	s.queued++
	s.emit(p, nil, nil, ledger.Push)
	if p.trip.cause != nil {
		p.cancel()
	}
}

func (s *station[In, Out]) unqueue(p *packet[In, Out]) {
	if p.older != nil {
		p.older.newer = p.newer
	} else {
		s.oldest = p.newer
	}
	if p.newer != nil {
		p.newer.older = p.older
	} else {
		s.newest = p.older
	}
	p.older, p.newer = nil, nil
	s.queued--
}

// pull starts as many queued packets as it may.
func (s *station[In, Out]) pull() {
	limit := s.Strategy.limit
	for s.queued > 0 && (limit == 0 || s.inFlight < limit) && !s.next.full() {
		if s.Review != nil && !s.supervised() {
			return
		}
		if !s.run.withinBudget() {
			s.unsupervise()
			return
		}
		p := s.oldest
		if s.Strategy.newestFirst {
			p = s.newest
		}
		s.unqueue(p)
		s.inFlight++
		a := p.open()
		s.emit(p, &a.entry, nil, ledger.Pull, ledger.Async)
		a.launch()
	}
}

// supervised takes a supervision slot, or arranges to try again when one is
// freed, which another run may do.
func (s *station[In, Out]) supervised() bool {
	freed := s.Review.slots.take(!s.starved)
	if freed != nil && !s.starved {
		s.starved = true
		go func() {
			select {
			case <-freed:
				s.run.mu.Lock()
				s.starved = false
				s.run.release()
			case <-s.run.done:
			}
		}()
	}
	return freed == nil
}

func (s *station[In, Out]) unsupervise() {
	if s.Review != nil {
		s.Review.slots.Release()
	}
}

// emit is the one path by which the ledger and the observers learn anything.
func (s *station[In, Out]) emit(p *packet[In, Out], entry *ledger.Entry, err error, kinds ...ledger.Event) {
	r := s.run
	if r.Ledger != nil {
		r.Ledger.Post(entry, kinds...)
	}
	if len(r.Observers) == 0 {
		return
	}
	for _, kind := range kinds {
		event := Event{Kind: kind, Stage: s.Name, Packet: p.trip.id, Attempt: p.attempts, Queued: s.queued, InFlight: s.inFlight}
		if kind == ledger.Error || kind == ledger.Cancel {
			event.Err = err
		}
		for _, observe := range r.Observers {
			observe(event)
		}
	}
}
