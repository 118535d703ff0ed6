package learn

import "math"

// The floor is the least share of tasks to solve. Two rules meet it.
//
// A count keeps it: no task is given up unless the tasks that are solved already leave room for
// that. A price makes it cheap: where there is room, a task is given up if one more success would
// cost more than it is worth, so the tasks that are given up are the most expensive ones.

const (
	// urgencyStep is how much one task short of the floor raises the logarithm of a success's value.
	// A larger step finds the value sooner, and then swings further around it.
	urgencyStep = 0.07
	// mostUrgency bounds what a floor that cannot be reached leaves to be unlearnt.
	mostUrgency = 12

	// reserve is how many tasks still to come are assumed to fail. Some tasks are too
	// hard for every model, and one of those must not put the class under its floor.
	reserve = 2
	// These size the margin of [Class.Limit], in tasks. They were chosen on recorded and generated outcomes.
	leastMargin  = 8
	marginGrowth = 4
)

// An Outcome is how a task ended.
type Outcome int

// The outcomes.
const (
	Dropped Outcome = iota // it does not count, as its end was not the router's doing
	Solved
	Missed
)

// A floorCount counts a class's tasks for the floor. It is not saved: each run has to meet the floor
// by itself, and so neither spends an earlier run's lead nor pays for its shortfall.
type floorCount struct {
	underWay, ended, solved int
	lost                    int // those that were missed while there was no room
}

// Begin takes in a new task. [Class.End] must follow.
func (c *Class) Begin() { c.count.underWay++ }

// End takes in how a task ended.
func (c *Class) End(history *History, outcome Outcome) {
	c.count.underWay--
	if outcome == Dropped {
		return
	}
	c.count.ended++

	// A success that cost more than its value was forced by the count. Urgency takes it as a miss,
	// and so grows until the price alone would have solved that task. It stops there, so that the
	// rest of a burst does not drive it further.
	shortfall := c.floor
	if outcome == Solved && history.overpaid < c.successValue() {
		shortfall--
	}
	c.Urgency = min(max(0, c.Urgency+urgencyStep*shortfall), mostUrgency)

	if outcome == Solved {
		c.count.solved++
		c.Solved++
	} else {
		c.Missed++
		if !c.hasRoom() {
			c.count.lost++
		}
	}
	c.Tasks++
	if c.Tasks%decayEvery == 0 {
		c.decay()
	}
}

// successValue returns what one more success is worth. With no urgency that is what one
// costs now, since a more expensive one would raise the mean.
func (c *Class) successValue() float64 {
	const leastShare = 0.001 // where successes are free, urgency still needs something to multiply
	return math.Exp(c.Urgency) * max(1, c.Spent/max(1, c.Solved), leastShare*c.HighestCost)
}

// room returns how many more tasks could fail with the floor still met, if all that are under way failed too.
func (c *Class) room() float64 {
	if c.floor == 0 {
		return math.Inf(1)
	}
	return float64(c.count.solved)/c.floor - float64(c.count.ended+c.count.underWay+reserve)
}

func (c *Class) hasRoom() bool { return c.room() > 0 }

// Limit returns the most that one more success may cost now. With no room to fail it is infinite, so a task
// goes through every model, however unlikely. It is cheaper to pay for likely tries before it comes to that.
// So the limit rises above the value as the room falls under a margin, which grows each time that it was too small.
func (c *Class) Limit() float64 {
	if !c.hasRoom() {
		return math.Inf(1)
	}
	margin := leastMargin + marginGrowth*math.Sqrt(float64(c.count.lost))
	return max(c.successValue(), c.HighestCost*(margin/c.room()-1))
}

// Shortfall returns how many more of the tasks that have ended had to be solved to meet the floor.
func (c *Class) Shortfall() int {
	const rounding = 1e-9 // 0.55 × 100 is a little over 55 as a float
	return max(0, int(math.Ceil(c.floor*float64(c.count.ended)-rounding))-c.count.solved)
}

// excessShortfall returns the shortfall less one standard deviation, which chance alone would explain.
func (c *Class) excessShortfall() float64 {
	return max(0, float64(c.Shortfall())-math.Sqrt(float64(c.count.ended)*c.floor*(1-c.floor)))
}

// isCostUnlimited reports whether the floor is missed though a success may cost almost anything.
func (c *Class) isCostUnlimited() bool { return c.successValue() > 100*c.HighestCost }
