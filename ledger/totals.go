package ledger

// Totals sums entries.
type Totals struct {
	// Attempts counts those that started, retries included.
	Attempts int64 `json:"attempts"`
	// Completed, Failed and Cancelled count tasks, by their last attempt.
	Completed int64 `json:"completed"`
	Failed    int64 `json:"failed"`
	Cancelled int64 `json:"cancelled"`
	// Useful counts the completed tasks that earned value.
	Useful int64 `json:"useful"`
	// Unmetered counts started attempts whose usage is unknown. If it is not
	// zero, Usage and Cost are lower bounds.
	Unmetered int64 `json:"unmetered"`
	// Unpriced counts those with tokens that no rate covers, such as those of a
	// model that is not listed. If it is not zero, Cost is a lower bound.
	Unpriced int64 `json:"unpriced"`
	// Estimated counts those whose usage is a guess, such as a stream that was cut.
	Estimated int64 `json:"estimated,omitempty"`
	// Calls counts the calls to a model that were billed one by one, an SDK's own
	// retries included. Refused counts what the provider turned away.
	Calls   int64 `json:"calls,omitempty"`
	Refused int64 `json:"refused,omitempty"`

	Value int64 `json:"value"`
	Usage Usage `json:"usage"`
	// Cost is the whole bill, Fees included.
	Cost Money `json:"cost_nanousd"`
	// Unreported is what caps count beyond Cost: see [Entry].
	Unreported Money `json:"unreported_nanousd,omitempty"`

	// Fees and Events belong to no task, so they are zero in a group's totals.
	Fees   Money  `json:"fees_nanousd"`
	Events Events `json:"events"`
}

// CostPerSuccess returns Cost over Completed, rounded half up.
// It is undefined, and ok is false, if nothing completed.
func (t Totals) CostPerSuccess() (cost Money, ok bool) { return t.Cost.per(t.Completed) }

// CostPerUseful returns Cost over Useful, rounded half up.
// It is undefined, and ok is false, if nothing earned value.
func (t Totals) CostPerUseful() (cost Money, ok bool) { return t.Cost.per(t.Useful) }

// Add counts an entry that a ledger has settled, for groupings of your own.
func (t *Totals) Add(e *Entry) {
	t.addAllButCost(e)
	t.Cost = sum(t.Cost, e.Cost)
}

// addAllButCost is for a ledger's own totals, which take the cost earlier, as
// it is billed.
func (t *Totals) addAllButCost(e *Entry) {
	if !e.Unstarted {
		if e.Metered {
			t.Usage = t.Usage.Add(e.Usage)
		} else {
			t.Unmetered++
		}
		t.addMarks(e)
	}
	if e.Parent != 0 {
		return // its attempt has an entry of its own
	}
	if !e.Unstarted {
		t.Attempts++
	}
	switch {
	case e.Retried: // the task is counted with its last attempt
	case e.Outcome == Completed:
		t.Completed++
	case e.Outcome == Failed:
		t.Failed++
	default:
		t.Cancelled++
	}
	if e.Value > 0 {
		t.Useful++
		t.Value = sum(t.Value, e.Value)
	}
}

// addMarks counts what few entries are.
func (t *Totals) addMarks(e *Entry) {
	if e.Unpriced {
		t.Unpriced++
	}
	if e.Estimated {
		t.Estimated++
	}
	if e.Unreported > 0 {
		t.Unreported = sum(t.Unreported, e.Unreported)
	}
	if e.Call {
		t.Calls++
	}
	if e.Refused {
		t.Refused++
	}
}

func (t *Totals) hasEntries() bool { return t.Attempts > 0 || t.Calls > 0 || t.Cancelled > 0 }

// A group holds the totals for each label of one key.
type group = map[string]Totals

func addToGroup(g group, key string, e *Entry) {
	label := e.Label(key)
	totals := g[label]
	totals.Add(e)
	g[label] = totals
}

// keepGroup makes the ledger total its entries by key from here on.
func (l *Ledger) keepGroup(key string) {
	if l.groups == nil {
		l.groups = map[string]group{}
	}
	if l.groups[key] == nil {
		l.groups[key] = l.groupEntries(key)
	}
}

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
