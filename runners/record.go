package runners

import (
	"runtime"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A Record is what happened in one run.
type Record struct {
	// Plan is what the runner was held to. It is nil for a dispatch.
	Plan *fixtures.Plan
	// Backend is what a flow runner's driver waited with.
	Backend string

	// These cover the whole process while the timer ran. The responder is
	// another process.
	Wall, CPU     time.Duration
	Allocs, Bytes uint64

	Totals   ledger.Totals
	Attempts []ledger.Entry
	// Refused counts the calls that a capacity or a rate limit turned away.
	Refused int64
	Review  *flowcore.DecisionStats

	// These have an element for each reply that a task read. Intake is from the
	// attempt's start to the responder reading its request. Lateness is from the
	// reply being due to its being written, and Latency from then to the
	// attempt's end.
	Intake, Lateness, Latency []time.Duration
	ResponderCPU              time.Duration

	// Warnings say how the run's totals differ from the simulator's, where
	// timing or a [Serial] runner's limit explains it.
	Warnings []string
}

// A stopwatch measures one run's time and allocations. Reading the allocations
// stops the world, so it is done outside both clocks.
type stopwatch struct {
	before, after runtime.MemStats
	cpu           time.Duration
	started       time.Duration // on the clock of sockets.Now
}

func (s *stopwatch) start() {
	runtime.ReadMemStats(&s.before)
	s.cpu = sockets.CPUTime()
	s.started = sockets.Now()
}

// stop writes the measurements to the record.
func (s *stopwatch) stop(r *Record) {
	r.Wall = sockets.Now() - s.started
	r.CPU = sockets.CPUTime() - s.cpu
	runtime.ReadMemStats(&s.after)
	r.Allocs = s.after.Mallocs - s.before.Mallocs
	r.Bytes = s.after.TotalAlloc - s.before.TotalAlloc
}
