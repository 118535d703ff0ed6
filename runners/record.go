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

	// Of the whole process but the responder, while the timer ran.
	Wall, CPU     time.Duration
	Allocs, Bytes uint64

	Totals   ledger.Totals
	Attempts []ledger.Entry
	Review   *flowcore.DecisionStats

	// For each reply that a task saw: from the attempt's start to the responder
	// reading its request, from the reply being due to its being written, and
	// from then to the attempt's end.
	Intake, Lateness, Latency []time.Duration
	ResponderCPU              time.Duration

	// Warnings are differences from the model that timing can explain.
	Warnings []string
}

// meter times a run. Reading the allocations stops the world, so it is done
// outside both clocks.
type meter struct{ before, after runtime.MemStats }

// measure passes run the time at which it began.
func (m *meter) measure(r *Record, run func(start time.Duration) error) error {
	runtime.ReadMemStats(&m.before)
	cpu, start := sockets.CPUTime(), sockets.Now()
	err := run(start)
	r.Wall, r.CPU = sockets.Now()-start, sockets.CPUTime()-cpu
	runtime.ReadMemStats(&m.after)
	r.Allocs, r.Bytes = m.after.Mallocs-m.before.Mallocs, m.after.TotalAlloc-m.before.TotalAlloc
	return err
}

func (in Instance) close() error {
	if in.Close == nil {
		return nil
	}
	return in.Close()
}
