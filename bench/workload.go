// Package bench measures runners, and holds flowbench's Benchmark functions.
//
// To benchmark a runner or a scenario of your own, call [Run] from a _test.go
// file. [Measure] does the same without the testing package.
package bench

import (
	"errors"

	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/fixtures"
)

// A Workload is what a runner is measured on.
type Workload struct{ spec snapshot.Workload }

// Scenario returns the workload that runs s.
func Scenario(s *fixtures.Scenario) Workload {
	return Workload{snapshot.Workload{Scenario: s}}
}

// Exchange returns the six tasks, repeated to that many and with no delay: the
// pure cost of a socket exchange.
func Exchange(tasks int) Workload {
	return Workload{snapshot.Workload{Generated: snapshot.Exchange, Tasks: tasks}}
}

// scenario builds the workload's scenario.
func (w Workload) scenario() (*fixtures.Scenario, error) {
	if w.spec.Generated == "" {
		if w.spec.Scenario == nil {
			return nil, errors.New("bench: the workload is empty; make one with bench.Scenario")
		}
		return w.spec.Scenario, nil
	}
	six, err := fixtures.Builtin("six")
	if err != nil {
		return nil, err
	}
	for i := range six.Tasks {
		if w.spec.Generated == snapshot.Exchange {
			six.Tasks[i].Delay = 0
		}
	}
	return six.Repeated(w.spec.Tasks)
}
