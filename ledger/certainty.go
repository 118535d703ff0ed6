package ledger

// Certainty says how far a cost can be trusted. The zero value means that it is exact.
//
// It travels with the cost from the call to the verdict, so that what is not known never
// looks like a saving. A result that embeds it has its keys in JSON.
type Certainty struct {
	// Estimated is set if some usage or price is a guess, which may be too high or too low.
	Estimated bool `json:"estimated"`
	// LowerBound is set if some usage or price is missing, so that the real cost is higher.
	LowerBound bool `json:"partly_priced"`
	// Unknown is set if there are no prices at all. The cost is then missing, and not zero.
	Unknown bool `json:"-"`
}

// IsExact reports whether the cost is the whole bill, with no guess in it.
func (c Certainty) IsExact() bool { return c == Certainty{} }

// IsWhole reports whether nothing is missing from the cost. It may still be an estimate.
func (c Certainty) IsWhole() bool { return !c.LowerBound && !c.Unknown }

// And returns the certainty of a figure that rests on two costs, such as their sum or their ratio.
func (c Certainty) And(other Certainty) Certainty {
	return Certainty{
		Estimated:  c.Estimated || other.Estimated,
		LowerBound: c.LowerBound || other.LowerBound,
		Unknown:    c.Unknown || other.Unknown,
	}
}

// Qualify puts the words around a written cost that keep it from being taken as exact:
// "about $2", "at least $2", or only "unknown".
func (c Certainty) Qualify(cost string) string {
	switch {
	case c.Unknown:
		return "unknown"
	case c.LowerBound:
		return "at least " + cost
	case c.Estimated:
		return "about " + cost
	}
	return cost
}

// Certainty says how far Cost can be trusted.
func (t Totals) Certainty() Certainty {
	return Certainty{Estimated: t.Estimated > 0, LowerBound: t.Unmetered > 0 || t.Unpriced > 0}
}
