package learn

import (
	"math"
	"math/rand/v2"
	"time"
)

// An Option is one model, at one choice.
type Option struct {
	// The caller sets these.
	Barred    bool    // it cannot take the task, or has tried it
	Busy      bool    // it is chosen only if no other is worth a try
	Resting   bool    // it is chosen only if the task must have a try
	ListPrice float64 // of the task's estimate

	// Choose sets the rest, but not for one that is barred.
	Chance  float64 // of an answer that is accepted
	InTime  float64 // the chance that it comes in time
	Cost    float64
	Answers float64
	Score   float64 // the cost for a success, as drawn
	TooSlow bool
	NoRoom  bool    // to try it would leave no time or no try for the closer
	asLast  float64 // how it ranks for the task's last try: the lowest is the closer
}

// Room is what a task has left.
type Room struct {
	// Tries is 0 if there are enough for every model that is left.
	Tries int
	Timed bool
	Time  time.Duration
}

// None is the choice to give up.
const None = -1

// Choose returns the model with the least cost for a success, or None if that is over [Class.Limit].
// A task with no answer yet gets a try at any cost.
//
// Cheap tries could use up the time or the tries that the floor needs for a strong one. So room is kept
// for the closer, which is the model that would be best if it were the last.
func (c *Class) Choose(path *Path, options []Option, room Room, random *rand.Rand) int {
	for i := range options {
		if !options[i].Barred {
			c.assess(&options[i], &c.Models[i], path, room, random)
		}
	}
	isFirst := len(path.Failed) == 0
	limit := c.Limit()
	if isFirst {
		limit = math.Inf(1)
	}
	// A last try that must not fail waits for the closer, unless the wait could cost it the deadline.
	mayWait := room.Tries == 1 && !room.Timed && !c.hasRoom()
	choice := c.cheapest(options, room, limit, func(o *Option) bool { return !o.TooSlow && !o.Resting && (mayWait || !o.Busy) })
	if choice == None {
		choice = c.cheapest(options, room, limit, func(o *Option) bool { return !o.TooSlow && !o.Resting })
	}
	if choice == None && math.IsInf(limit, 1) {
		choice = c.cheapest(options, room, limit, func(o *Option) bool { return !o.TooSlow })
	}
	if choice == None && isFirst { // all have been too slow, which may have changed
		choice = c.cheapest(options, room, limit, func(*Option) bool { return true })
	}
	if choice != None && !isFirst && options[choice].Score >= c.worth() {
		path.price = max(path.price, options[choice].Score)
	}
	return choice
}

func (c *Class) assess(o *Option, m *Model, path *Path, room Room, random *rand.Rand) {
	b := m.beliefAfter(path)
	o.Chance = b.chance
	o.Cost = b.cost
	o.Answers = m.ByLevel[path.level()].Answers
	o.InTime = 1
	if room.Timed {
		const hopeless = 0.05
		o.InTime = m.Time.chanceWithin(room.Time)
		o.TooSlow = o.InTime < hopeless
	}
	if b.bills == 0 {
		o.Cost = o.ListPrice
		b.cost = c.guessCost(m, o.ListPrice)
	}
	chance, cost := b.draw(random)
	const farBehind = 5 // tasks
	if room.Tries == 1 && c.behind() > farBehind {
		// With few tries there is no other way back for a strong model that had an unlucky start.
		// The benefit of the doubt grows for as long as the floor is missed.
		chance = b.utmost(2 + math.Log(c.behind())/2)
	}
	chance *= max(o.InTime, 1e-6)
	cost += 1e-3 // so that among free models the chance decides
	o.Score = cost / chance

	// A model ranks for the last try by its cost with that of failing, or by its chance alone if the task must not fail.
	switch {
	case c.hasRoom():
		o.asLast = cost + (1-chance)*c.Limit()
	case c.Shortfall() > 0: // the surest model may not be the one believed, so go by the draw
		o.asLast = -chance
	case c.floor == 1: // it never has room, and must still be able to find a cheaper model that is as sure
		o.asLast = cost + (1-chance)*c.worth()
	default: // to explore could miss the floor
		o.asLast = -b.chance * o.InTime
	}
}

// guessCost is for a model with no bill yet. A list price says little of what a task will cost,
// so each model is tried once, the cheapest first. A burst of tasks must not all be that one try.
func (c *Class) guessCost(m *Model, listPrice float64) float64 {
	const firstTry = 1e-6
	if m.Pending > 0 {
		return max(listPrice, c.Dearest(), 1)
	}
	return listPrice * firstTry
}

func (c *Class) cheapest(options []Option, room Room, worth float64, mayTake func(*Option) bool) int {
	closer := None
	for i := range options {
		o := &options[i]
		if !o.Barred && mayTake(o) && (closer == None || o.closesBetter(&options[closer])) {
			closer = i
		}
	}
	choice := None
	for i := range options {
		o := &options[i]
		if o.Barred || !mayTake(o) || o.Score >= worth {
			continue
		}
		o.NoRoom = i != closer && !c.leavesRoom(i, closer, room)
		if !o.NoRoom {
			choice = i
			worth = o.Score
		}
	}
	return choice
}

// closesBetter reports whether o is the better model for a last try. Of two that rank the same,
// as those with no answer yet do, the one with the higher list price is taken to be the surer.
func (o *Option) closesBetter(other *Option) bool {
	return o.asLast < other.asLast || o.asLast == other.asLast && o.ListPrice > other.ListPrice
}

func (c *Class) leavesRoom(model, closer int, room Room) bool {
	const likely = 0.8
	if room.Tries == 1 || room.Tries > 0 && c.priceIsNoObject() {
		return false
	}
	return !room.Timed || c.Models[closer].Time.chanceWithin(room.Time-c.Models[model].Time.Typical()) >= likely
}
