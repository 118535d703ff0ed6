package samples

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

// This file has what passes between the benchmark of a user's program and the gate.
// The two may be built from different releases, so nothing here may be renamed.

// The environment variables that a program's benchmark reads.
const (
	// SeedVariable replaces the scenario's seed.
	SeedVariable = "FLOWBENCH_SEED"
	// PairedVariable says that the sample is one of a pair. The runs that only check
	// whether the figures repeat are then left out, as the pairs show that too.
	PairedVariable = "FLOWBENCH_PAIRED"
	// WriteLoadVariable names a file to which the benchmark writes its scenario. ReadLoadVariable names
	// such a file, whose arrivals, models, tools and recordings replace the benchmark's own.
	WriteLoadVariable = "FLOWBENCH_WRITE_LOAD"
	ReadLoadVariable  = "FLOWBENCH_READ_LOAD"
	// OwnRecordingsVariable has a request get the benchmark's own recording in place of that file's, if its text is nearer to that.
	OwnRecordingsVariable = "FLOWBENCH_OWN_RECORDINGS"
	// StoryVariable names a file to which the benchmark writes an outcome.Story, which has the text of prompts.
	// StoryWorkflowVariable is the number of the workflow to tell of. The default is the one at the p95.
	StoryVariable         = "FLOWBENCH_STORY"
	StoryWorkflowVariable = "FLOWBENCH_STORY_WORKFLOW"
)

// DummyKey is what a user's program gets in place of a provider's key.
const DummyKey = "sk-flowbench-dummy"

var (
	keyName = regexp.MustCompile(`(?i)(^|_)((API)?KEYS?|TOKEN|SECRET)\d*(_|$)`)
	// The short words count only at the end, as they begin names such as PASS_THROUGH.
	passwordName = regexp.MustCompile(`(?i)pass(w(or)?d|phrase)\d*(_|$)|((^|_)pass|_pwd|credential)\d*$`)
	// A place is where a key is kept, and no key itself.
	placeName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|URL)$`)
)

// KeyVariables returns the environment variables that are set to [DummyKey] for a program's run.
// The SDKs' own three are always among them. A program then needs no key, and one that fills in what
// is unset from a .env file does not get a real one.
func KeyVariables() []string {
	names := []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if IsKey(name, value) {
			names = append(names, name)
		}
	}
	return names
}

// IsKey reports whether an environment variable holds a key.
func IsKey(name, value string) bool {
	const shortestKey = 8 // a shorter value is a number or a switch
	return len(value) >= shortestKey && (keyName.MatchString(name) && !placeName.MatchString(name) || strings.HasPrefix(value, "sk-"))
}

// NamesPassword reports whether an environment variable is named like one that holds a password.
func NamesPassword(name string) bool {
	return passwordName.MatchString(name) && !placeName.MatchString(name)
}

// Seeded reports whether the unit's figures follow from the program and the seed, on any machine.
func (w Workload) Seeded(unit string) bool {
	return w.Program && unit != CPU && slices.Contains(ProgramUnits, unit)
}

// Details are what a program's benchmark says beside its figures.
type Details struct {
	Callers  []Caller
	Warnings []string
	// Each of these is nil if the benchmark did not give it.
	Basis     *Basis
	Breakdown *Breakdown
}

// A Breakdown says where a run's money and time went. Its figures are sums over the workflows.
type Breakdown struct {
	Workflows int `json:"workflows"`
	// Parts add up to the bill.
	Parts []Part `json:"parts"`
	// Path adds up to the latencies of the workflows that succeeded.
	Path []PathShare `json:"critical_path"`
}

// A Part is one agent's.
type Part struct {
	Agent string `json:"agent"`
	provider.Part
}

// A PathShare is what one agent adds to the workflows' critical paths. With no calls, it is the program's own waits.
type PathShare struct {
	Agent string        `json:"agent"`
	Tool  string        `json:"tool,omitempty"`
	Calls int64         `json:"calls"`
	Took  time.Duration `json:"took_ns"`
}

// A Caller is what one agent asked of one model, in one run of a program.
type Caller struct {
	Agent, Model      string // Agent is "" for calls with no label
	Answered, Refused int64
	// These are sums over the calls that were answered. Input includes Cached.
	Input, Cached, Output int64
	Cost                  ledger.Money
	// These are means over those calls. Start counts from the workflow's arrival.
	Start, Took time.Duration
	// Failed counts the calls that got an error other than a refusal.
	Failed, Abandoned, Unclosed int64
}

// A Basis is all that a program's figures rest on, and that the figures do not show: which scripted
// replies answered, which settings were ignored, and what was left out. Two runs can be compared
// only as far as their bases agree.
//
// It is written as one comment with JSON, so that it is there whole or not at all.
type Basis struct {
	Scenario string `json:"scenario"` // the file, from the package's folder
	// Recordings are the files that it names, from there too.
	Recordings []string `json:"recordings,omitempty"`
	Seed       int64    `json:"seed"`
	// These are checksums. The gate knows the code itself, so Binary and Tests are only in stored results.
	Prompts uint32 `json:"prompts"`
	Binary  uint32 `json:"binary,omitempty"`
	Tests   uint32 `json:"tests,omitempty"`

	// Provider is the revision of the simulated provider's rules, and Script a checksum of the scenario's replies.
	Provider int    `json:"provider,omitempty"`
	Script   uint32 `json:"script,omitempty"`

	// Command is set for a program in processes of its own, which reports its own value.
	Command bool `json:"command,omitempty"`
	// Sketches has a recording.Sketch for each agent that was named by its instructions.
	Sketches map[string]string `json:"sketches,omitempty"`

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
	// Effort is that of the calls, if it chose their reply.
	Effort string `json:"effort,omitempty"`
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
	// Always is set if it is so large that no comparison holds, even with a run that has it too.
	Always bool `json:"always,omitempty"`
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
	Unmatched   GapKind = "unmatched"   // no recording fits the call, so its answer is made up
	Loose       GapKind = "loose"       // a recorded reply fits it only loosely
	Unsupported GapKind = "unsupported" // the provider could not simulate the call
	Uncounted   GapKind = "uncounted"   // the provider answered the call, without a part that it cannot count
	Truncated   GapKind = "truncated"   // the rest of the answer is missing, and what it was worth
	Failures    GapKind = "failures"    // their time is in no latency
	Outside     GapKind = "outside"     // the work was done, or tried, outside the simulation
	Background  GapKind = "background"  // the work had not ended when the run did
)
