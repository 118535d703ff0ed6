// Package runners holds the contestants: ways of waiting for many sockets.
//
// A [Runner] only waits. A [Tracker] tells it what to start and when to wake, and
// keeps its events and its bill, so that all follow the same rules at the same
// cost. The flow runners are the exception: they use flowcore for all of it.
//
// A [Session] runs a scenario on a runner, times it, and audits each run against
// the responder's log and the scenario's model. To add a runner, implement
// Runner, check it with package runnertest and time it with package bench.
package runners

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// A Runner is one way of waiting.
type Runner interface {
	// Name is how tables and benchmarks call it.
	Name() string
	// Prepare sets up pollers, pools and registrations, outside the timer. It
	// returns a [SkipError] if it cannot do this work, or not on this system.
	Prepare(w *Work) (Instance, error)
}

// An Instance is a runner that is ready for one workload.
type Instance struct {
	// Run does the work once, and is timed. It is called again for each sample.
	// The tracker sees to ctx, so most runners can ignore it.
	Run func(ctx context.Context) error
	// Close, which may be nil, releases what was prepared.
	Close func() error
}

// A Serial runner makes one exchange at a time, and so is held to the scenario
// at a limit of 1.
type Serial interface {
	Runner
	Serial()
}

// A SkipError says why a runner cannot take part.
type SkipError struct{ Reason string }

func (e *SkipError) Error() string { return "skipped: " + e.Reason }

// Skip returns a [SkipError] with the formatted reason.
func Skip(format string, args ...any) error { return &SkipError{fmt.Sprintf(format, args...)} }

// ErrWrongWork is wrapped by the error for a run that failed its audit.
var ErrWrongWork = errors.New("the runner got the work wrong")

func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrWrongWork, fmt.Sprintf(format, args...))
}

// All returns the built-in runners, the baseline first.
func All() []Runner {
	return []Runner{sequential{}, selectLoop{}, pollLoop{}, epollLoop{}, uringLoop{}, netpoll{}, flow{}, flow{polled: true}}
}

// Named returns the built-in runner with that name.
func Named(name string) (Runner, error) {
	var names []string
	for _, r := range All() {
		if r.Name() == name {
			return r, nil
		}
		names = append(names, r.Name())
	}
	return nil, fmt.Errorf("there is no runner %q; use one of %s", name, strings.Join(names, ", "))
}
