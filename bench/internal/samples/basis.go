package samples

import "encoding/json"

// A Basis is all that a program's figures rest on, and that the figures do not show: which scripted
// replies answered, which settings were ignored, and what was left out. Two runs can be compared
// only as far as their bases agree.
//
// It is written as one comment with JSON, so that it is there whole or not at all.
type Basis struct {
	Scenario string `json:"scenario"` // the file, from the package's folder
	Seed     int64  `json:"seed"`
	// These are checksums. The gate knows the code itself, so Binary and Tests are only in stored results.
	Prompts uint32 `json:"prompts"`
	Binary  uint32 `json:"binary,omitempty"`
	Tests   uint32 `json:"tests,omitempty"`

	Calls []CallGroup `json:"calls"`
	Gaps  []Gap       `json:"gaps,omitempty"`
}

// A CallGroup counts the answered calls that are alike in all that is scripted or ignored.
type CallGroup struct {
	Agent string `json:"agent,omitempty"`
	Model string `json:"model"`
	// Reply identifies what was answered, whatever the rule's place and match. It is "" for the default answer.
	Reply string `json:"reply,omitempty"`
	// Rule says, for people, what gave that reply.
	Rule string `json:"rule"`
	// ByText is set if the reply was chosen by the request's text, so that rewording can lose it.
	ByText bool `json:"by_text,omitempty"`
	// Opening is set for the calls with which a workflow begins.
	Opening bool `json:"opening,omitempty"`
	// Settings are those that the simulation ignores, each as key=value.
	Settings []string `json:"settings,omitempty"`
	Count    int64    `json:"count"`
}

// A Gap measures something that a run's figures leave out, such as the calls to a model with no price.
type Gap struct {
	Kind GapKind `json:"kind"`
	Name string  `json:"name,omitempty"` // of the model, if it is about one
	// Amount is in Measure, such as "calls". If there is no Measure, the gap's size is unknown.
	Measure string  `json:"measure,omitempty"`
	Amount  float64 `json:"amount,omitempty"`
	// Scale is what a change in Amount is a share of. The default is the amount itself.
	Scale float64 `json:"scale,omitempty"`
	// Inverse is set if it is a smaller amount that leaves more out.
	Inverse bool `json:"inverse,omitempty"`
	// OneWay is set if the figures are whole in spite of it, so that less of it excuses no loss.
	OneWay bool `json:"one_way,omitempty"`
	// Ambient is set if it is only a place that was not watched, with no sign of work there.
	Ambient bool `json:"ambient,omitempty"`
	// What says what is left out, and Fix how to bring it in. Both are clauses, with no full stop.
	What string `json:"what"`
	Fix  string `json:"fix"`
}

// LeavesOut reports whether the gap by itself makes a figure a lower bound. The others only matter beside another run's.
func (g Gap) LeavesOut() bool { return !g.Ambient && !g.Inverse && !g.OneWay }

// A GapKind says why something is left out.
type GapKind string

// The kinds of gap. One of another kind, from a later release, may be in any figure.
const (
	NoPrice     GapKind = "price"       // it is missing only from costs
	NoTime      GapKind = "time"        // it is missing only from latencies
	RealWait    GapKind = "wait"        // so is a wait that took no virtual time
	Unscripted  GapKind = "replies"     // what was answered is no fixed part of the script
	Unsupported GapKind = "unsupported" // the provider could not simulate the call
	Truncated   GapKind = "truncated"   // the rest of the answer is missing, and what it was worth
	Failures    GapKind = "failures"    // their time is in no latency
	Outside     GapKind = "outside"     // the work was done, or tried, outside the simulation
	Background  GapKind = "background"  // the work had not ended when the run did
)

const basisPrefix = "# basis " // then the benchmark and the JSON

func (b *Basis) comment(benchmark string) string {
	if b == nil {
		return ""
	}
	text, _ := json.Marshal(b) // strings and finite numbers always marshal
	return basisPrefix + benchmark + " " + string(text) + "\n"
}

// parseBasis returns nil for one that is damaged, as for none: nothing is then known of it.
func parseBasis(text string) *Basis {
	var b Basis
	if json.Unmarshal([]byte(text), &b) != nil {
		return nil
	}
	return &b
}
