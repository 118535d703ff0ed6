package learn

import (
	"math"
	"math/rand/v2"
	"time"
)

// An Option is one model as a candidate for one try.
type Option struct {
	// The caller sets these.
	Excluded   bool    // it cannot take the task, or has tried it
	Busy       bool    // it is chosen only if no other is worth a try
	BackingOff bool    // it is chosen only if the task must have a try
	ListPrice  float64 // of the task's estimate

	// Choose sets the rest, but not for one that is excluded.
	Chance   float64 // of an answer that is accepted
	InTime   float64 // the chance that it comes in time
	Cost     float64
	Answers  float64
	Score    float64 // the cost for a success, as drawn
	TooSlow  bool
	NoRoom   bool    // to try it would leave no time or no try for the last resort
	lastRank float64 // how it ranks for the task's last try: the lowest is the last resort
}

// Remaining is what a task has left.
type Remaining struct {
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
// for the last resort, which is the model that would be best if it were the last.
func (c *Class) Choose(history *History, options []Option, left Remaining, random *rand.Rand) int {
	for i := range options {
		if !options[i].Excluded {
			c.assess(&options[i], &c.Models[i], history, left, random)
		}
	}
	isFirst := len(history.Failed) == 0
	limit := c.Limit()
	if isFirst {
		limit = math.Inf(1)
	}
	// A last try that must not fail waits for the last resort, unless the wait could cost it the deadline.
	mayWait := left.Tries == 1 && !left.Timed && !c.hasRoom()
	choice := c.cheapest(options, left, limit, func(o *Option) bool { return !o.TooSlow && !o.BackingOff && (mayWait || !o.Busy) })
	if choice == None {
		choice = c.cheapest(options, left, limit, func(o *Option) bool { return !o.TooSlow && !o.BackingOff })
	}
	if choice == None && math.IsInf(limit, 1) {
		choice = c.cheapest(options, left, limit, func(o *Option) bool { return !o.TooSlow })
	}
	if choice == None && isFirst { // all have been too slow, which may have changed
		choice = c.cheapest(options, left, limit, func(*Option) bool { return true })
	}
	if choice != None && !isFirst && options[choice].Score >= c.successValue() {
		history.overpaid = max(history.overpaid, options[choice].Score)
	}
	return choice
}

// assess fills in the option's figures. It makes two random draws, on whose order a seed's choices depend.
func (c *Class) assess(o *Option, m *Model, history *History, left Remaining, random *rand.Rand) {
	e := m.estimateAfter(history)
	o.Chance = e.chance
	o.Cost = e.cost
	o.Answers = m.byLevel[history.level()].Answers
	o.InTime = 1
	if left.Timed {
		const leastChance = 0.05
		o.InTime = m.Time.chanceWithin(left.Time)
		o.TooSlow = o.InTime < leastChance
	}
	if e.bills == 0 {
		o.Cost = o.ListPrice
		e.cost = c.guessCost(m, o.ListPrice)
	}
	chance, cost := e.draw(random)
	const farShort = 5 // tasks
	if left.Tries == 1 && c.excessShortfall() > farShort {
		// A strong model whose first answers happened to be wrong has no other way back, if tries are few.
		// The bound is raised for as long as the floor is missed.
		chance = e.upperBound(2 + math.Log(c.excessShortfall())/2)
	}
	chance *= max(o.InTime, 1e-6)
	cost += 1e-3 // so that among free models the chance decides
	o.Score = cost / chance

	// A model ranks for the last try by its cost with that of failing, or by its chance alone if the task must not fail.
	switch {
	case c.hasRoom():
		o.lastRank = cost + (1-chance)*c.Limit()
	case c.Shortfall() > 0: // the estimates may be wrong about which is surest, so go by the draw
		o.lastRank = -chance
	case c.floor == 1: // it never has room, and must still be able to find a cheaper model that is as sure
		o.lastRank = cost + (1-chance)*c.successValue()
	default: // to explore could miss the floor
		o.lastRank = -e.chance * o.InTime
	}
}

// guessCost is for a model with no bill yet. A list price says little of what a task will cost,
// so each model is tried once, the cheapest first. A burst of tasks must not all be that one try.
func (c *Class) guessCost(m *Model, listPrice float64) float64 {
	const firstTry = 1e-6
	if m.Pending > 0 {
		return max(listPrice, c.HighestCost, 1)
	}
	return listPrice * firstTry
}

// cheapest returns the model with the lowest score under limit, among those that mayTake allows
// and that leave room for the last resort.
func (c *Class) cheapest(options []Option, left Remaining, limit float64, mayTake func(*Option) bool) int {
	lastResort := None
	for i := range options {
		o := &options[i]
		if !o.Excluded && mayTake(o) && (lastResort == None || o.isBetterLast(&options[lastResort])) {
			lastResort = i
		}
	}
	choice := None
	for i := range options {
		o := &options[i]
		if o.Excluded || !mayTake(o) || o.Score >= limit {
			continue
		}
		o.NoRoom = i != lastResort && !c.leavesRoom(i, lastResort, left)
		if !o.NoRoom {
			choice = i
			limit = o.Score
		}
	}
	return choice
}

// isBetterLast reports whether o is the better model for a last try. Of two that rank the same,
// as those with no answer yet do, the one with the higher list price is taken to be the surer.
func (o *Option) isBetterLast(other *Option) bool {
	return o.lastRank < other.lastRank || o.lastRank == other.lastRank && o.ListPrice > other.ListPrice
}

func (c *Class) leavesRoom(model, lastResort int, left Remaining) bool {
	const likely = 0.8
	if left.Tries == 1 || left.Tries > 0 && c.isCostUnlimited() {
		return false
	}
	return !left.Timed || c.Models[lastResort].Time.chanceWithin(left.Time-c.Models[model].Time.Typical()) >= likely
}
