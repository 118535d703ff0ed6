package learn

import "math"

// The floor is met by pricing a success: a task is given up when one would cost more than that.

const (
	// urgencyStep is how much one task short of the floor raises the logarithm of a success's worth.
	// A larger step keeps closer to the floor, and spends more in the spells when it is behind.
	urgencyStep = 0.07
	// mostUrgency bounds what a floor that cannot be reached leaves to be unlearnt.
	mostUrgency = 12
)

// End takes in how a task ended.
func (c *Class) End(path *Path, solved bool) {
	if solved {
		c.Solved++
	} else {
		c.Missed++
	}
	shortfall := c.floor
	if solved && !path.rescued { // urgency has to grow until it would have solved that one too
		shortfall--
	}
	c.Urgency = min(max(0, c.Urgency+urgencyStep*shortfall), mostUrgency)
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

// Limit returns the most that one more success may cost now. That is above its worth while the
// class is behind the floor, as urgency alone grows only by failing tasks.
func (c *Class) Limit() float64 {
	const young = 20 // tasks, before which the worth is a guess
	if c.floor == 1 || c.Tasks < young && c.shortfall()+c.floor > 0 {
		return math.Inf(1)
	}
	return c.worth() * c.catchUp()
}

// catchUp returns a factor of 1 or more.
func (c *Class) catchUp() float64 {
	const mostBehind = 10 // tasks; a floor that was out of reach for long must not leave a blank cheque
	return math.Exp(urgencyStep * min(c.behind(), mostBehind))
}

// shortfall returns by how many tasks the class is under its floor.
func (c *Class) shortfall() float64 { return c.floor*float64(c.Tasks) - float64(c.Tasks-c.Missed) }

// behind is the shortfall beyond plain bad luck. To make up for that would cost more than the good luck saves.
func (c *Class) behind() float64 {
	return max(0, c.shortfall()-math.Sqrt(float64(c.Tasks)*c.floor*(1-c.floor)))
}

// priceIsNoObject reports whether the floor is missed though a success may cost almost anything.
func (c *Class) priceIsNoObject() bool { return c.worth() > 100*c.dearest }
