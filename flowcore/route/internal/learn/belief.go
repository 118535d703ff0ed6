package learn

import (
	"math"
	"math/rand/v2"
)

// The strength of what is believed beforehand, in answers. All these were chosen on recorded
// and generated tables of outcomes, on which halving or doubling any one moves the cost by a few percent.
const (
	trustInNothing = 2  // in an even chance
	trustInLevel   = 6  // in what the other levels suggest
	trustInPeers   = 20 // in what the level shows, whichever model had failed
	// hopeOfCheapness is how many free answers a cost is mixed with. As a model's one dear answer
	// fades, this earns it another try.
	hopeOfCheapness = 0.5

	// curiosity is the share of its doubt by which a belief is varied. A whole share, as in plain
	// Thompson sampling, spends more on finding out than a few thousand tasks repay.
	curiosity = 0.7
)

// A belief is what is expected of a try, and how many answers that rests on.
type belief struct {
	chance, cost, weight float64
	bills                float64 // all that are behind the cost, at any level
}

// update returns the belief after the tally. What came before counts for at most trust answers.
func (b belief) update(t *Tally, trust float64) belief {
	prior := min(b.weight, trust)
	if t.bills() == 0 {
		b.weight = prior
		return b
	}
	prior = max(prior, forgotten) // a tally may have nothing but waste
	weight := prior + t.Answers
	updated := belief{chance: (b.chance*prior + t.Accepted) / weight, weight: weight, bills: b.bills + t.bills()}
	if b.bills > 0 {
		updated.cost = (b.cost*prior + t.Cost) / weight
	} else {
		updated.cost = t.meanCost()
	}
	return updated
}

// beliefAt returns what is expected of the model at a level. Its chance starts from its skill. Its cost
// starts from that at the levels below or, if it was never tried there, from that at any.
func (m *Model) beliefAt(level int) belief {
	b := belief{weight: trustInNothing}
	for l := range level + 1 {
		b = b.update(&m.ByLevel[l], trustInLevel)
	}
	if b.bills == 0 {
		b = b.update(&m.total, 0)
	}
	own := &m.ByLevel[level]
	prior := min(trustInNothing+m.total.Answers-own.Answers, trustInLevel)
	b.weight = prior + own.Answers
	b.chance = (chanceAt(m.skill, level)*prior + own.Accepted) / b.weight
	return b
}

// beliefAfter returns what is expected of the model, given the failures so far.
func (m *Model) beliefAfter(path *Path) belief {
	level := path.level()
	b := m.beliefAt(level)

	// The failure that tells most against the model is the one to go by.
	worst := b
	for i, failed := range path.Failed {
		var tally Tally
		if m.After != nil && m.After[failed] != nil {
			tally = m.After[failed][level]
		}
		given := b.update(&tally, trustInPeers)
		if i == 0 || given.chance < worst.chance {
			worst = given
		}
	}
	return worst
}

// draw returns a chance and a cost that the belief allows. A model that is little known
// sometimes draws better than the best, and so is tried.
func (b belief) draw(random *rand.Rand) (chance, cost float64) {
	const leastChance = 1e-6
	chance = b.chance + curiosity*random.NormFloat64()*math.Sqrt(b.chance*(1-b.chance)/(b.weight+1))
	cost = b.cost * math.Exp(curiosity*random.NormFloat64()/math.Sqrt(b.weight))
	if b.bills > 0 {
		cost *= b.bills / (b.bills + hopeOfCheapness)
	}
	return min(max(leastChance, chance), 1), cost
}

// utmost returns the highest chance that the belief leaves open at z deviations: the end of Wilson's interval.
func (b belief) utmost(z float64) float64 {
	n := b.weight
	return min(1, (b.chance+z*z/(2*n)+z*math.Sqrt(b.chance*(1-b.chance)/n+z*z/(4*n*n)))/(1+z*z/n))
}
