package learn

import "math"

// Two things meet the floor. An account keeps it: no task is given up unless the tasks that are
// solved already leave room for that. A price makes it cheap: where there is room, a task is given
// up if one more success would cost more than it is worth, so the room goes to the dearest tasks.

const (
	// urgencyStep is how much one task short of the floor raises the logarithm of a success's worth.
	// A larger step finds the worth sooner, and then swings further around it.
	urgencyStep = 0.07
	// mostUrgency bounds what a floor that cannot be reached leaves to be unlearnt.
	mostUrgency = 12

	// reserve is how many tasks that are yet to come the account takes to fail. Some tasks are too
	// hard for every model, and one of those must not put the class under its floor.
	reserve = 2
	// These size the cushion of [Class.Limit], in tasks. They were chosen on recorded and generated outcomes.
	leastCushion  = 8
	cushionGrowth = 4
)

// An Outcome is how a task ended.
type Outcome int

// The outcomes.
const (
	Dropped Outcome = iota // it does not count, as its end was not the router's doing
	Solved
	Missed
)

// An account counts a class's tasks for the floor. It is not saved: each run has to meet the floor
// by itself, and so neither spends an earlier run's lead nor pays for its shortfall.
type account struct {
	underWay, ended, solved int
	lost                    int // those that were missed while there was no room
}

// Begin takes in a new task. [Class.End] must follow.
func (c *Class) Begin() { c.account.underWay++ }

// End takes in how a task ended.
func (c *Class) End(path *Path, outcome Outcome) {
	c.account.underWay--
	if outcome == Dropped {
		return
	}
	c.account.ended++

	// A success that cost more than its worth was the account's doing. Urgency takes it as a miss,
	// and so grows until the price alone would have solved that task. It stops there, so that the
	// rest of a burst does not drive it further.
	shortfall := c.floor
	if outcome == Solved && path.price < c.worth() {
		shortfall--
	}
	c.Urgency = min(max(0, c.Urgency+urgencyStep*shortfall), mostUrgency)

	if outcome == Solved {
		c.account.solved++
		c.Solved++
	} else {
		c.Missed++
		if !c.hasRoom() {
			c.account.lost++
		}
	}
	c.Tasks++
	if c.Tasks%fadeEvery == 0 {
		c.fade()
	}
}

// worth returns what one more success is worth. With no urgency that is what one
// costs now, since a dearer one would raise the mean.
func (c *Class) worth() float64 {
	const leastShare = 0.001 // where successes are free, urgency still needs something to multiply
	return math.Exp(c.Urgency) * max(1, c.Spent/max(1, c.Solved), leastShare*c.dearest)
}

// room returns how many more tasks could fail with the floor still met, if all that are under way failed too.
func (c *Class) room() float64 {
	if c.floor == 0 {
		return math.Inf(1)
	}
	return float64(c.account.solved)/c.floor - float64(c.account.ended+c.account.underWay+reserve)
}

func (c *Class) hasRoom() bool { return c.room() > 0 }

// Limit returns the most that one more success may cost now. With no room to fail it is infinite, so a task
// goes through every model, however hopeless. It is cheaper to pay for likely tries before it comes to that.
// So the limit rises above the worth as the room falls under a cushion, which grows each time that it was too small.
func (c *Class) Limit() float64 {
	if !c.hasRoom() {
		return math.Inf(1)
	}
	cushion := leastCushion + cushionGrowth*math.Sqrt(float64(c.account.lost))
	return max(c.worth(), c.dearest*(cushion/c.room()-1))
}

// Shortfall returns how many more of the tasks that have ended had to be solved to meet the floor.
func (c *Class) Shortfall() int {
	const rounding = 1e-9 // 0.55 × 100 is a little over 55 as a float
	return max(0, int(math.Ceil(c.floor*float64(c.account.ended)-rounding))-c.account.solved)
}

// behind is the shortfall beyond plain bad luck.
func (c *Class) behind() float64 {
	return max(0, float64(c.Shortfall())-math.Sqrt(float64(c.account.ended)*c.floor*(1-c.floor)))
}

// priceIsNoObject reports whether the floor is missed though a success may cost almost anything.
func (c *Class) priceIsNoObject() bool { return c.worth() > 100*c.dearest }
