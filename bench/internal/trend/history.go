// Package trend follows each figure through a run of snapshots, and marks where
// it stepped or crept. docs/trend.md has the rules, and how often they err.
package trend

import (
	"time"

	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// A History is every figure's past, machine by machine.
type History struct {
	Threshold float64 `json:"threshold"`
	// Snapshots are in order of time. Everything else refers to one by its index here.
	Snapshots []Snapshot `json:"snapshots"`
	// Machines are in order of their last use, the latest first.
	Machines  []*Machine `json:"machines"`
	Handovers []Handover `json:"handovers"`
}

// A Snapshot is when, and of what, one measurement was taken.
type Snapshot struct {
	Dir  string    `json:"dir"`
	Time time.Time `json:"time"`
	snapshot.Source
	GoVersion string   `json:"go_version"`
	Kernel    string   `json:"kernel"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Hardware tells machines apart. A new kernel or Go version is no new machine,
// since what it does to a figure is worth seeing.
type Hardware struct {
	OS         string `json:"os"`
	Arch       string `json:"arch"`
	CPU        string `json:"cpu"`
	GOMAXPROCS int    `json:"gomaxprocs"`
}

// A Machine holds the figures that may be compared with each other.
type Machine struct {
	Hardware
	Snapshots       []int            `json:"snapshots"`
	Figures         []*Figure        `json:"figures"` // the worst first
	WorkloadChanges []WorkloadChange `json:"workload_changes"`
}

// A Span is two snapshots, the earlier first.
type Span struct {
	From int `json:"from"`
	To   int `json:"to"`
}

// A WorkloadChange is a benchmark that did other work than the time before.
type WorkloadChange struct {
	Span
	Package   string `json:"package"`
	Benchmark string `json:"benchmark"`
}

// A Handover is an exact figure that changed between two machines. That is no
// step, but no machine's own history may show it.
type Handover struct {
	Span
	Name
}

// A Name identifies one metric of one benchmark.
type Name struct {
	Package   string `json:"package"`
	Benchmark string `json:"benchmark"` // without the GOMAXPROCS suffix
	Unit      string `json:"unit"`
}

// A Figure is the history of one metric of one benchmark, on one machine.
type Figure struct {
	Name
	// Workload is the hash of the work that was measured, and other work is
	// another figure. An exact figure has none, as it runs on through such a change.
	Workload string  `json:"workload,omitempty"`
	Exact    bool    `json:"exact"`
	Better   string  `json:"better,omitempty"` // "higher", "lower", or "" if unknown
	Verdict  Verdict `json:"verdict"`
	// Ends goes from the first point's value to the last one's.
	Ends Move `json:"ends"`
	// Points has none for a snapshot that lacks the figure, and at least one in all.
	Points []Point `json:"points"`
	Marks  []Mark  `json:"marks"` // in order of time
}

// A Point is a figure in one snapshot.
type Point struct {
	Snapshot int       `json:"snapshot"`
	Value    float64   `json:"value"` // the median
	Samples  []float64 `json:"samples"`
	// Spike is set if the point lies far from both its neighbours, and so was not judged.
	Spike bool `json:"spike,omitempty"`
	// Approximate is set for a cost that is a lower bound or an estimate.
	Approximate bool `json:"approximate,omitempty"`
}

// A Kind is a way of moving.
type Kind string

// The kinds of marks.
const (
	Step  Kind = "step"  // a change of level from one snapshot to the next
	Creep Kind = "creep" // changes that are no steps, and add up past the threshold
)

// A Mark is a move that noise does not explain.
type Mark struct {
	Kind Kind `json:"kind"`
	Span
	Move
	Verdict Verdict `json:"verdict"` // Worse, Better or Changed
	// Unconfirmed is set for a measured step next to the first or last point,
	// where it cannot be told from a spike.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}
