// Package bench measures runners, and holds flowbench's Benchmark functions.
//
// To benchmark a runner or a scenario of your own, call [Run] from a _test.go
// file. [Measure] does the same without the testing package.
package bench

import (
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/fixtures"
)

// A Workload is what a runner is measured on.
type Workload struct{ spec workload.Spec }

// Scenario returns the workload that runs s.
func Scenario(s *fixtures.Scenario) Workload {
	return Workload{workload.Spec{Scenario: s}}
}

// Exchange returns the six tasks, repeated to that many and with no delay: the
// pure cost of a socket exchange.
func Exchange(tasks int) Workload {
	return Workload{workload.Spec{Generated: workload.Exchange, Tasks: tasks}}
}

// Scale returns the six tasks, repeated to that many and all in flight. Its
// samples add the time from a reply being written to its task seeing it, and
// the responder's own figures.
func Scale(tasks int) Workload {
	return Workload{workload.Spec{Generated: workload.Scale, Tasks: tasks}}
}

// Dispatch returns that many trivial jobs under a limit, with no I/O: pure
// scheduling. Only a runners.Dispatcher takes part.
func Dispatch(jobs, limit int) Workload {
	return Workload{workload.Spec{Generated: workload.Dispatch, Tasks: jobs, Limit: limit}}
}
