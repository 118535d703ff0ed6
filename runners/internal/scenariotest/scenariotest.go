// Package scenariotest draws small scenarios for property tests.
package scenariotest

import (
	"fmt"
	"time"

	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// Keys says what a scenario may have besides a graph, failures, retries and a limit.
type Keys struct {
	Timing   bool // those that make the result depend on timing
	FlowOnly bool // those that only the flow runners take
}

// Draw returns a scenario of up to seven tasks, whose waits are microseconds.
func Draw(t *rapid.T, keys Keys) *fixtures.Scenario {
	d := dice{t}
	s := &fixtures.Scenario{
		Limit: d.upTo(3),
		Rates: ledger.Rates{Per1KTokens: 1500, PerAttempt: 100, Push: 1, Pull: 3, Async: 7, Pop: 13},
	}
	if d.rarely() {
		s.Rates.Per1KTokens = 0 // leaves the tokens unpriced
	}
	// A task waits only for those drawn before it, but may come anywhere in the file.
	fileOrder := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6}[:1+d.upTo(6)]).Draw(t, "file order")
	s.Tasks = make([]fixtures.Task, len(fileOrder))
	for i, place := range fileOrder {
		s.Tasks[place] = d.task(i, keys)
	}
	if d.rarely() {
		s.Summary = &fixtures.Summary{Value: new(int64(1)), PerTask: ledger.Usage{Tokens: 1}}
	}
	if keys.FlowOnly && d.rarely() {
		s.Review = &fixtures.Review{Reviewers: d.upTo(2), Open: d.upTo(2), Auto: d.rarely()}
	}
	if keys.Timing && d.rarely() {
		s.Deadline = 5 * d.brief()
		s.Models = map[string]fixtures.Model{"m": {Capacity: d.upTo(2)}}
	}
	if keys.Timing && keys.FlowOnly && d.rarely() {
		s.Budget = ledger.Money(d.upTo(600))
	}
	if d.often() {
		d.addLoad(s, keys)
	}
	return s
}

type dice struct{ t *rapid.T }

func (d dice) upTo(n int) int       { return rapid.IntRange(0, n).Draw(d.t, "n") }
func (d dice) rarely() bool         { return d.upTo(4) == 4 }
func (d dice) brief() time.Duration { return time.Duration(d.upTo(3)) * tick }

func taskName(i int) string { return fmt.Sprint("t", i) }

func (d dice) task(i int, keys Keys) fixtures.Task {
	task := fixtures.Task{
		Name:    taskName(i),
		Model:   "m",
		Delay:   fixtures.Fixed(d.brief()),
		Value:   new(int64(d.upTo(2))),
		Usage:   fixtures.Usage{Tokens: fixtures.Fixed(int64(d.upTo(9)))},
		NoWork:  d.rarely(),
		Reject:  d.rarely(),
		Retries: d.upTo(2),
	}
	for earlier := range i {
		switch d.upTo(5) {
		case 4:
			task.After = append(task.After, taskName(earlier))
		case 5:
			task.Needs = append(task.Needs, taskName(earlier))
		}
	}
	if d.rarely() {
		task.Fail = &fixtures.Failure{Times: 1 + d.upTo(2), Usage: fixtures.FixedUsage(ledger.Usage{Tokens: 1})}
		task.Backoff = d.brief()
	}
	if d.rarely() {
		task.Wait = d.brief()
	}
	if d.rarely() {
		task.Agent = "team"
		task.Labels = map[string]string{ledger.Prompt: "short"}
	}
	if keys.Timing && d.rarely() {
		task.Timeout = d.brief()
	}
	return task
}

// tick is the unit of the drawn durations, and ticksAMinute a rate of one in each.
const (
	tick         = 20 * time.Microsecond
	ticksAMinute = int64(time.Minute / tick)
)

// addLoad adds the keys for chance and load.
func (d dice) addLoad(s *fixtures.Scenario, keys Keys) {
	s.Seed = new(int64(d.upTo(1000)))
	if d.often() {
		s.Arrivals = &fixtures.Arrivals{PerMinute: float64(ticksAMinute), Count: int64(1 + d.upTo(2))}
	}
	model := s.Models["m"]
	if d.rarely() {
		model.FirstToken = &fixtures.Distribution[time.Duration]{Mean: tick}
		model.Fail = 0.2
		model.Errors = 0.2
	}
	if keys.Timing && d.often() {
		// The buckets hold up to two requests, and 10 tokens: any fixed call, but not every drawn one.
		model.Burst = 10 * tick
		model.RPM = ticksAMinute / 10 * int64(d.upTo(2))
		model.TPM = ticksAMinute * int64(d.upTo(1))
		s.Pace = keys.FlowOnly && d.often()
	}
	s.Models = map[string]fixtures.Model{"m": model}
	for i := range s.Tasks {
		d.addChance(&s.Tasks[i], keys)
	}
}

func (d dice) addChance(task *fixtures.Task, keys Keys) {
	if d.often() {
		task.Delay = fixtures.Figure[time.Duration]{Drawn: &fixtures.Distribution[time.Duration]{Samples: []time.Duration{0, tick, 15 * tick}}}
	}
	if d.rarely() {
		task.Usage.Tokens = fixtures.Figure[int64]{Drawn: &fixtures.Distribution[int64]{P50: 7, P95: 10}}
	}
	if d.rarely() {
		task.Fail = &fixtures.Failure{Rate: 0.5, Model: task.Model}
		task.Backoff = tick
		task.MaxBackoff = 3 * tick
		task.Jitter = d.often()
	}
	if keys.Timing && keys.FlowOnly && d.often() {
		task.Hedge = d.brief()
	}
}

func (d dice) often() bool { return d.upTo(1) == 1 }
