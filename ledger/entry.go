package ledger

import (
	"fmt"
	"slices"
	"time"
)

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

// Label returns what [Ledger.By] groups e under for key. An agent or a model that is
// not set in its field may be given as a label.
func (e *Entry) Label(key string) string {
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

// An Outcome says how an attempt ended. The zero value means that it has not.
type Outcome uint8

// The ways an attempt ends.
const (
	Completed Outcome = iota + 1
	Failed
	Cancelled
)

// open is the outcome of an attempt that has not ended.
const open Outcome = 0

var outcomeNames = [...]string{"open", "completed", "failed", "cancelled"}

func (o Outcome) String() string {
	if int(o) < len(outcomeNames) {
		return outcomeNames[o]
	}
	return fmt.Sprintf("outcome(%d)", uint8(o))
}

// MarshalText returns the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (o *Outcome) UnmarshalText(text []byte) error {
	i := slices.Index(outcomeNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown outcome %q; want completed, failed or cancelled", text)
	}
	*o = Outcome(i)
	return nil
}

// Usage is what an attempt consumed.
type Usage struct {
	// Tokens are those not split into input and output.
	Tokens   int64 `json:"tokens,omitempty"`
	Messages int64 `json:"messages,omitempty"`
	// InputTokens include the cached ones.
	InputTokens      int64 `json:"input_tokens,omitempty"`
	OutputTokens     int64 `json:"output_tokens,omitempty"`
	CacheReadTokens  int64 `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty"`
	// CacheWrite1hTokens are those of CacheWriteTokens that are kept for an hour.
	CacheWrite1hTokens int64 `json:"cache_write_1h_tokens,omitempty"`
	// Searches counts the web searches that the provider ran.
	Searches int64 `json:"searches,omitempty"`
}

// TotalTokens counts each token once: cached ones are part of the input.
func (u Usage) TotalTokens() int64 {
	return sum(sum(u.Tokens, u.InputTokens), u.OutputTokens)
}

// Add returns u plus v. A count that would overflow stays at math.MaxInt64.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Tokens:             sum(u.Tokens, v.Tokens),
		Messages:           sum(u.Messages, v.Messages),
		InputTokens:        sum(u.InputTokens, v.InputTokens),
		OutputTokens:       sum(u.OutputTokens, v.OutputTokens),
		CacheReadTokens:    sum(u.CacheReadTokens, v.CacheReadTokens),
		CacheWriteTokens:   sum(u.CacheWriteTokens, v.CacheWriteTokens),
		CacheWrite1hTokens: sum(u.CacheWrite1hTokens, v.CacheWrite1hTokens),
		Searches:           sum(u.Searches, v.Searches),
	}
}

// Max returns the larger of each count. It merges readings of a cumulative
// counter, which must not be added.
func (u Usage) Max(v Usage) Usage {
	return Usage{
		Tokens:             max(u.Tokens, v.Tokens),
		Messages:           max(u.Messages, v.Messages),
		InputTokens:        max(u.InputTokens, v.InputTokens),
		OutputTokens:       max(u.OutputTokens, v.OutputTokens),
		CacheReadTokens:    max(u.CacheReadTokens, v.CacheReadTokens),
		CacheWriteTokens:   max(u.CacheWriteTokens, v.CacheWriteTokens),
		CacheWrite1hTokens: max(u.CacheWrite1hTokens, v.CacheWrite1hTokens),
		Searches:           max(u.Searches, v.Searches),
	}
}

func (u *Usage) isZero() bool      { return u.union() == 0 }
func (u *Usage) hasNegative() bool { return u.union() < 0 }

// union returns the bitwise OR of the counts, which tests them all in one branch.
func (u *Usage) union() int64 {
	return u.Tokens | u.Messages | u.InputTokens | u.OutputTokens | u.CacheReadTokens | u.CacheWriteTokens |
		u.CacheWrite1hTokens | u.Searches
}

func (u *Usage) overflowed() bool {
	return max(u.TotalTokens(), u.Messages, u.CacheReadTokens, u.CacheWriteTokens, u.CacheWrite1hTokens, u.Searches) == saturated
}

// An Event is one step of an attempt through a scheduler. A started attempt
// has Push, Pull, Async, Pop and then one of Complete, Error and Cancel. One
// that never starts has Push and Cancel.
type Event uint8

// The events, in the order that an attempt has them.
const (
	Push     Event = iota // joined the queue
	Pull                  // left the queue for a slot
	Async                 // handed to the driver
	Pop                   // gave its slot back
	Complete              // succeeded
	Error                 // failed or timed out
	Cancel                // was given up
)

var eventNames = [...]string{"push", "pull", "async", "pop", "complete", "error", "cancel"}

func (e Event) String() string {
	if int(e) < len(eventNames) {
		return eventNames[e]
	}
	return fmt.Sprintf("event(%d)", uint8(e))
}

// Events counts each kind of [Event].
type Events struct {
	Push     int64 `json:"push"`
	Pull     int64 `json:"pull"`
	Async    int64 `json:"async"`
	Pop      int64 `json:"pop"`
	Complete int64 `json:"complete"`
	Error    int64 `json:"error"`
	Cancel   int64 `json:"cancel"`
}

// Total returns the number of events of all kinds.
func (e Events) Total() int64 {
	return e.Push + e.Pull + e.Async + e.Pop + e.Complete + e.Error + e.Cancel
}

// eventCounts is Events in a form that an Event can index.
type eventCounts [len(eventNames)]int64

// fields returns where e keeps each count, by Event.
func (e *Events) fields() [len(eventNames)]*int64 {
	return [...]*int64{&e.Push, &e.Pull, &e.Async, &e.Pop, &e.Complete, &e.Error, &e.Cancel}
}
