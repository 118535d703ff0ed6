package flowcore

import (
	"cmp"
	"context"
	"slices"

	"github.com/flowbench/flowbench/ledger"
)

// Charge adds usage to the attempt's bill at once. The first charge replaces
// [Spec.Estimate]. An empty one changes nothing. A negative count is left out,
// and shows in the ledger's Err. A charge that passes a cap ends the job's
// waits and context, with [ledger.ErrCap].
//
//go:noinline
func (j Job) Charge(usage ledger.Usage) { j.bill(&charge{model: j.model, usage: usage}) }

// ChargeTotal charges from a cumulative counter, such as a streaming reply's
// usage so far: only what it has grown by is added. If the job then fails, the
// counter may have been cut off, so the attempt is marked as estimated.
//
//go:noinline
func (j Job) ChargeTotal(total ledger.Usage) {
	j.bill(&charge{model: j.model, usage: total, isTotal: true})
}

// ChargeModel is [Job.Charge] for one whole call to the named model, which need not be
// [Spec.Model]. The call gets an entry of its own, at that model's prices.
//
//go:noinline
func (j Job) ChargeModel(model string, usage ledger.Usage) {
	j.bill(&charge{model: model, usage: usage, isCall: true})
}

// Waive declares that the attempt used nothing but what it has charged, as when
// the provider refuses the call. It drops [Spec.Estimate], and makes the usage
// known rather than unknown. The price for each attempt is still due.
func (j Job) Waive() {
	j.sched.mu.Lock()
	defer j.sched.mu.Unlock()
	if j.valid() {
		j.attempt.dropEstimate()
		j.sched.post(&j.attempt.entry)
	}
}

// Earn states what the attempt's result is worth so far, and labels why. The
// last call stands. It counts only if the attempt completes and is not rejected.
func (j Job) Earn(label string, value int64) {
	j.sched.mu.Lock()
	if j.valid() {
		j.attempt.entry.ValueLabel = label
		j.attempt.entry.Value = value
	}
	j.sched.mu.Unlock()
}

// A charge is usage that a job reports "by hand": itself, and not through package meter.
// The methods that make one are not inlined, or it would stay in the stack frame of each waiting job.
type charge struct {
	model   string
	usage   ledger.Usage
	isTotal bool // it comes from ChargeTotal
	isCall  bool // it comes from ChargeModel
}

// bill takes the lock itself, and does not schedule: the ledger wakes whatever the charge lets start.
func (j Job) bill(c *charge) {
	if c.usage == (ledger.Usage{}) {
		return
	}
	s := j.sched
	s.mu.Lock()
	defer s.mu.Unlock()
	if !j.valid() {
		j.billLate(c)
		return
	}
	a := j.attempt
	a.dropEstimate()
	switch {
	case c.isTotal:
		a.addTotal(c)
	case c.isCall:
		a.addCall(c)
	default:
		a.addUsage(c)
	}
	s.post(&a.entry)
	if book := s.config.Ledger; book != nil && book.Capped() {
		if err := book.Passed(j.serial); err != nil {
			a.interrupt(err)
		}
	}
}

func (a *attempt) addUsage(c *charge) {
	usage, _ := a.claim(c.usage)
	valid := usage.Max(ledger.Usage{})
	total := a.entry.Usage.Add(valid)
	if valid != usage {
		// The ledger reports a negative count only if it is shown one.
		a.entry.Usage = usage
		a.sched.post(&a.entry)
	}
	a.entry.Usage = total
}

func (a *attempt) addTotal(c *charge) {
	growth := a.ensureCalls().charges.raise(c.usage)
	a.entry.Usage, _ = a.claim(a.entry.Usage.Add(growth))
}

func (a *attempt) addCall(c *charge) {
	calls := a.ensureCalls()
	if rest, claimed := calls.charges.claim(c.model, c.usage); claimed {
		a.entry.Usage = a.entry.Usage.Add(rest)
		return
	}
	call := a.job().billCall(a.baseContext(), c.model, c.usage, false)
	calls.add(call)
	calls.unpaced = calls.unpaced.Add(call.Usage)
}

// billLate is for a job that has returned. Its attempt is settled, so the charge gets an entry of its own.
func (j Job) billLate(c *charge) {
	s := j.sched
	if s.config.Ledger == nil {
		return
	}
	tally := s.late.tallyOf(j)
	if c.isTotal {
		c.usage = tally.raise(c.usage)
	}
	name := c.model
	if !c.isCall {
		name = s.pricedName(name)
	}
	if rest, _ := tally.claim(name, c.usage); rest != (ledger.Usage{}) {
		j.billCall(s.ctx, c.model, rest, tally.partial)
	}
}

// billCall settles a call that was charged by hand, in an entry of its own.
func (j Job) billCall(ctx context.Context, model string, usage ledger.Usage, estimated bool) *ledger.Entry {
	s := j.sched
	call := new(j.newCall())
	call.Parent = j.serial
	call.Attempt = 1
	call.Model = model
	call.Call = true
	call.Metered = true
	call.Usage = usage
	call.Estimated = estimated
	trace := s.beginTrace(ctx, call)
	call.Outcome = ledger.Completed
	s.post(call)
	s.endTrace(trace, call, nil)
	return call
}

// dropEstimate makes the attempt's usage known: it is what has been charged.
func (a *attempt) dropEstimate() {
	a.entry.Metered = true
	if !a.charged {
		a.charged = true
		a.entry.Estimated = false
		a.entry.Usage = ledger.Usage{}
	}
}

// A chargeTally keeps a job's charges from billing the same tokens twice.
type chargeTally struct {
	total     ledger.Usage  // the highest that ChargeTotal has been given
	unclaimed []meteredCall // those that the job has not charged by hand too, oldest first
	// partial says that the tally may lack what the job did before it returned.
	partial bool
}

// A meteredCall is what tells one from a charge for another call.
type meteredCall struct {
	asked, answered string // its model's names
	input, output   int64
}

// mostUnclaimed bounds the memory of a job that makes calls for ever.
const mostUnclaimed = 4096

func (c *chargeTally) addMetered(call *ledger.Entry, asked, answered string) {
	u := &call.Usage
	if u.InputTokens == 0 && u.OutputTokens == 0 {
		return
	}
	if len(c.unclaimed) == mostUnclaimed {
		c.unclaimed = c.unclaimed[1:]
	}
	c.unclaimed = append(c.unclaimed, meteredCall{asked: asked, answered: answered, input: u.InputTokens, output: u.OutputTokens})
}

// claim reports whether a charge is for a metered call: it has that call's counts, and its model
// if it names one. It must then not be billed again, and rest is what is left to bill.
func (c *chargeTally) claim(model string, usage ledger.Usage) (rest ledger.Usage, claimed bool) {
	isUnsplit := usage.Tokens > 0 && usage.Tokens == usage.TotalTokens()
	for i, call := range slices.Backward(c.unclaimed) {
		switch {
		case model != "" && model != call.asked && model != call.answered:
			continue
		case call.input == usage.InputTokens && call.output == usage.OutputTokens:
			rest = ledger.Usage{Tokens: usage.Tokens, Messages: usage.Messages}
		case isUnsplit && call.input+call.output == usage.Tokens:
			rest = ledger.Usage{Messages: usage.Messages}
		default:
			continue
		}
		c.unclaimed = slices.Delete(c.unclaimed, i, i+1)
		return rest, true
	}
	return c.claimAll(model, usage)
}

// claimAll is claim for a job that has added up all its calls.
func (c *chargeTally) claimAll(model string, usage ledger.Usage) (rest ledger.Usage, claimed bool) {
	if len(c.unclaimed) < 2 {
		return usage, false
	}
	all := c.unclaimed[0]
	for _, call := range c.unclaimed[1:] {
		all.input += call.input
		all.output += call.output
	}
	asOne := chargeTally{unclaimed: []meteredCall{all}}
	if rest, claimed = asOne.claim(model, usage); claimed {
		c.unclaimed = nil
	}
	return rest, claimed
}

// pricedName returns a [Spec.Model] that has prices of its own, and else "". One that has
// none is only the user's name for the work, and may stand for any model.
func (s *scheduler) pricedName(model string) string {
	if book := s.config.Ledger; book != nil && book.Lists(model) {
		return model
	}
	return ""
}

// raise returns what a cumulative counter has grown by.
func (c *chargeTally) raise(total ledger.Usage) ledger.Usage {
	from := c.total
	to := from.Max(total)
	c.total = to
	return ledger.Usage{
		Tokens:             to.Tokens - from.Tokens,
		Messages:           to.Messages - from.Messages,
		InputTokens:        to.InputTokens - from.InputTokens,
		OutputTokens:       to.OutputTokens - from.OutputTokens,
		CacheReadTokens:    to.CacheReadTokens - from.CacheReadTokens,
		CacheWriteTokens:   to.CacheWriteTokens - from.CacheWriteTokens,
		CacheWrite1hTokens: to.CacheWrite1hTokens - from.CacheWrite1hTokens,
		Searches:           to.Searches - from.Searches,
	}
}

// lateCharges keeps the tallies of a run's jobs that have returned, since they may yet charge.
// It keeps only the latest, so that a run's memory does not grow with its attempts.
type lateCharges struct {
	recent, older map[jobCall]*chargeTally
	forgotten     int64 // the highest serial of those that are gone
}

// A jobCall is one call of a job or an error job.
type jobCall struct {
	serial     int64
	generation uint64
}

const lateTallies = 4096 // in each of the two maps

func (l *lateCharges) keep(j Job, tally *chargeTally) {
	if len(l.recent) >= lateTallies {
		for call := range l.older {
			l.forgotten = max(l.forgotten, call.serial)
		}
		l.older = l.recent
		l.recent = nil
	}
	if l.recent == nil {
		l.recent = map[jobCall]*chargeTally{}
	}
	l.recent[jobCall{j.serial, j.generation}] = tally
}

func (l *lateCharges) tallyOf(j Job) *chargeTally {
	call := jobCall{j.serial, j.generation}
	tally := cmp.Or(l.recent[call], l.older[call])
	if tally == nil {
		tally = &chargeTally{partial: j.serial <= l.forgotten}
		l.keep(j, tally)
	}
	return tally
}
