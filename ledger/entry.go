package ledger

import "time"

// Keys for [Ledger.By]. The first three name fields of an [Entry]. The others
// are customary keys of its Labels, where you may use any key of your own too.
const (
	Task    = "task"
	Agent   = "agent"
	Model   = "model"
	Tools   = "tools"
	Prompt  = "prompt"
	Context = "context"
	Policy  = "policy"
	Tenant  = "tenant"
	// ServiceTier labels a call that was not at the standard tier. It selects the prices: see [Tier].
	ServiceTier = "service_tier"
)

// An Entry is one attempt at a task, or one call to a model that an attempt made.
type Entry struct {
	// Serial is set by the ledger, which gives no two entries the same one.
	Serial int64 `json:"serial,omitempty"`
	// Parent, if set, is the Serial of the attempt that made this call. The entry
	// then adds usage and cost to the totals, and no attempt or task.
	Parent int64 `json:"parent,omitempty"`
	// ID is the caller's number for the task. flowcore sets the packet's, which
	// starts from 0 in each run, and which the branches of a join share.
	ID      int64  `json:"id"`
	Attempt int    `json:"attempt"` // counted from 1
	Task    string `json:"task"`
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"` // selects the prices
	// Labels is kept, not copied: do not change it afterwards.
	Labels map[string]string `json:"labels,omitempty"`

	Outcome Outcome `json:"outcome"`
	// Unstarted marks an attempt cancelled before it began. It costs nothing.
	Unstarted bool `json:"unstarted,omitempty"`
	// Retried marks an attempt that is not its task's last word: a failure that
	// another attempt follows, or the loser of a hedge.
	Retried bool `json:"retried,omitempty"`
	// Rejected marks a result that was turned down. It earns nothing.
	Rejected bool `json:"rejected,omitempty"`
	// Call marks one call to a model, as [Ledger.Begin] bills it.
	Call bool `json:"call,omitempty"`
	// Refused marks work that the provider turned away for now, as with a 429.
	Refused bool `json:"refused,omitempty"`
	// Stated marks a call whose Cost is what the provider said that it charged.
	Stated bool `json:"stated,omitempty"`
	// Metered tells usage known to be zero from usage never reported.
	// The ledger sets it wherever Usage is not zero.
	Metered bool  `json:"metered"`
	Usage   Usage `json:"usage"`
	// Estimated marks usage that is at least in part a guess, or prices that are in doubt.
	Estimated bool `json:"estimated,omitempty"`
	// Unpriced is set by the ledger if no rate covers some of what was used.
	Unpriced bool `json:"unpriced,omitempty"`
	// openIn is 0 unless the entry is open. Then it is the ledger's period, plus 1.
	openIn uint32

	// Value is what the result is worth. The ledger zeroes it unless earned.
	Value      int64  `json:"value"`
	ValueLabel string `json:"value_label,omitempty"`
	// Cost is set by the ledger. It holds no event fees.
	Cost Money `json:"cost_nanousd"`
	// Unreported is what the provider may have charged beyond Cost, where the usage or its price is
	// not fully known. Caps and budgets count it. The ledger sets it only for work under one.
	Unreported Money `json:"unreported_nanousd,omitempty"`

	// Times since the ledger opened. Settled is later than End where the
	// result waited for a decision. A time before the last rollover is 0.
	Start   time.Duration `json:"start_ns"`
	End     time.Duration `json:"end_ns"`
	Settled time.Duration `json:"settled_ns"`
}

// serviceTier returns "" for the standard one.
func (e *Entry) serviceTier() string {
	if !e.Call {
		return ""
	}
	return e.Labels[ServiceTier]
}

// label returns what e is grouped under for key. An agent or a model that is
// not set in its field may be given as a label.
func (e *Entry) label(key string) string {
	switch {
	case key == Task:
		return e.Task
	case key == Agent && e.Agent != "":
		return e.Agent
	case key == Model && e.Model != "":
		return e.Model
	}
	return e.Labels[key]
}

// setLabel is for an entry that owns its Labels.
func (e *Entry) setLabel(key, label string) {
	switch {
	case key == Task:
		e.Task = label
	case key == Agent:
		e.Agent = label
	case e.Labels == nil:
		e.Labels = map[string]string{key: label}
	default:
		e.Labels[key] = label
	}
}
