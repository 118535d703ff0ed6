// Package workload takes one sample of one runner on one workload. Both
// bench.Run, under go test, and flowbench compare measure through it.
package workload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// The kinds of generated workload.
const (
	Exchange = "exchange" // the six tasks, repeated, with no delay
	Scale    = "scale"    // the six tasks, repeated, all in flight
	Dispatch = "dispatch" // trivial jobs under a limit, with no I/O
)

// A Spec is a scenario, or the parameters of a generated workload. Snapshots
// store it as JSON, so its keys and its hash must not change.
type Spec struct {
	Scenario  *fixtures.Scenario `json:"scenario,omitempty"`
	Generated string             `json:"generated,omitempty"`
	Tasks     int                `json:"tasks,omitempty"`
	Limit     int                `json:"limit,omitempty"`
}

// storedSpec adds the copies, which the scenario format has no key for.
type storedSpec struct {
	specFields
	Copies int `json:"copies,omitempty"`
}

// specFields is a Spec without its methods, which would call themselves.
type specFields Spec

// MarshalJSON implements json.Marshaler.
func (s Spec) MarshalJSON() ([]byte, error) {
	stored := storedSpec{specFields: specFields(s)}
	if s.Scenario != nil {
		stored.Copies = s.Scenario.Copies
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Spec) UnmarshalJSON(data []byte) error {
	var stored storedSpec
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*s = Spec(stored.specFields)
	if s.Scenario != nil {
		s.Scenario.Copies = stored.Copies
	}
	return nil
}

// Hash identifies the work. That of a workload generated from the six tasks changes with them.
func (s Spec) Hash() string {
	if s.Scenario != nil {
		return s.Scenario.Hash()
	}
	source := strconv.Itoa(s.Limit)
	if six, err := fixtures.Builtin("six"); err == nil && s.Generated != Dispatch {
		source = six.Hash()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", s.Generated, s.Tasks, source))
	return hex.EncodeToString(sum[:8])
}

// A session is a runner that is set up for a workload.
type session interface {
	WarmUp(ctx context.Context) error
	Run(ctx context.Context) (*runners.Record, error)
	Close() error
}

func (s Spec) open(ctx context.Context, r runners.Runner) (session, error) {
	if s.Generated == Dispatch {
		return runners.OpenDispatch(r, s.Tasks, s.Limit)
	}
	_, serial := r.(runners.Serial)
	if serial && s.Generated == Scale {
		return nil, runners.Skip("it cannot have the tasks all in flight")
	}
	scenario, err := s.scenario()
	if err != nil {
		return nil, err
	}
	if serial && scenario.Arrivals != nil {
		if _, err := serialTime(ctx, scenario); err != nil {
			return nil, err
		}
	}
	plan, err := scenario.Plan()
	if err != nil {
		return nil, err
	}
	return runners.Open(r, plan)
}

func (s Spec) scenario() (*fixtures.Scenario, error) {
	switch {
	case s.Generated == Exchange, s.Generated == Scale:
		return s.repeatSix()
	case s.Generated != "":
		return nil, fmt.Errorf("the workload %q is unknown; upgrade flowbench", s.Generated)
	case s.Scenario == nil:
		return nil, errors.New("bench: the workload is empty; make one with bench.Scenario")
	}
	return s.Scenario, nil
}

func (s Spec) repeatSix() (*fixtures.Scenario, error) {
	six, err := fixtures.Builtin("six")
	if err != nil {
		return nil, err
	}
	if s.Generated == Exchange {
		for i := range six.Tasks {
			six.Tasks[i].Delay.Fixed = 0
		}
	}
	return six.Repeated(s.Tasks)
}

// longestBacklog is how far a serial runner may fall behind a load and still be measured.
const longestBacklog = 10 * time.Second

// serialTime returns the ideal time of the scenario for a [runners.Serial] runner. The error is
// a [runners.SkipError] if the scenario has arrivals, and the runner would be far behind them.
func serialTime(ctx context.Context, s *fixtures.Scenario) (time.Duration, error) {
	limited := *s
	limited.Limit = 1
	serial, err := limited.Forecast(ctx)
	if err != nil || s.Arrivals == nil {
		return serial.Time, err
	}
	asWritten, err := s.Forecast(ctx)
	if err != nil {
		return 0, err
	}
	if serial.Time-asWritten.Time > longestBacklog {
		return 0, runners.Skip("one task at a time cannot keep up with the arrivals, and would take %v", serial.Time.Round(time.Second))
	}
	return serial.Time, nil
}

// RoundTime estimates how long one run on each runner takes. It is nanoseconds in a float64,
// as many runs of a long recording overflow a Duration.
func RoundTime(ctx context.Context, plan *fixtures.Plan, chosen ...runners.Runner) (total float64) {
	for _, r := range chosen {
		runTime := plan.Ideal.Time
		if _, serial := r.(runners.Serial); serial {
			runTime, _ = serialTime(ctx, plan.Scenario) // 0 if the runner will be skipped
		}
		if deadline := plan.Scenario.Deadline; deadline > 0 {
			runTime = min(runTime, deadline)
		}
		total += float64(runTime)
	}
	return total
}
