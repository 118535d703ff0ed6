package scenariotest

import (
	"time"

	"github.com/flowbench/flowbench/fixtures"
)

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
	var model fixtures.Model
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
		task.Delay = 0
		task.DrawnDelay = &fixtures.Distribution[time.Duration]{Samples: []time.Duration{0, tick, 15 * tick}}
	}
	if d.rarely() {
		task.Usage.Tokens = 0
		task.DrawnUsage = &fixtures.DrawnUsage{Tokens: &fixtures.Distribution[int64]{P50: 7, P95: 10}}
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
