package program

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
)

// A subject is a program with its load: all that is the same in each of its runs.
type subject struct {
	settings
	start    func(context.Context, *http.Client) Workflow
	scenario *fixtures.Scenario
	arrivals []time.Duration
	hash     string
	without  string // the agent that is off, if any

	pollInterval time.Duration // the watchdog's
}

func newSubject(file string, start func(context.Context, *http.Client) Workflow, options []Option) (*subject, error) {
	if start == nil {
		return nil, errors.New("start is nil; give a function that builds the program and returns its workflow")
	}
	scenario, err := fixtures.LoadProgram(file)
	if err != nil {
		return nil, err
	}
	s := &subject{start: start, scenario: scenario, hash: loadHash(*scenario), pollInterval: defaultPollInterval}
	for _, option := range options {
		option(&s.settings)
	}
	if err := s.shareLoad(); err != nil {
		return nil, err
	}
	if text := os.Getenv(samples.SeedVariable); text != "" {
		seed, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return nil, fmt.Errorf("%s is %q; set it to a whole number, 0 or more", samples.SeedVariable, text)
		}
		scenario.Seed = new(int64(seed))
	}
	s.arrivals, err = scenario.ArrivalTimes()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

// loadHash identifies the load, and leaves out the replies. They follow the program's prompts,
// so a change that edits both must still be compared with the old program.
func loadHash(s fixtures.Scenario) string {
	s.Replies = nil
	return s.Hash()
}

// shareLoad lets the gate run the old program under the new one's load. The old one keeps
// its replies, and the models and tools that the new one no longer has.
func (s *subject) shareLoad() error {
	if path := os.Getenv(samples.WriteLoadVariable); path != "" {
		return os.WriteFile(path, s.scenario.YAML(), 0o600)
	}
	path := os.Getenv(samples.ReadLoadVariable)
	if path == "" {
		return nil
	}
	load, err := fixtures.LoadProgram(path)
	if err != nil {
		return err
	}
	s.hash = loadHash(*load)
	own := s.scenario
	listed := func(model string) bool {
		_, hasPrices := load.Rates.Models[model]
		_, hasBehaviour := load.Models[model]
		return hasPrices || hasBehaviour || load.Capacity[model] > 0
	}
	own.Arrivals = load.Arrivals
	own.Rates.Per1KTokens = load.Rates.Per1KTokens
	own.Rates.Models = overlay(own.Rates.Models, load.Rates.Models, listed)
	own.Rates.Tiers = overlay(own.Rates.Tiers, load.Rates.Tiers, listed)
	own.Models = overlay(own.Models, load.Models, listed)
	own.Capacity = overlay(own.Capacity, load.Capacity, listed)
	own.Tools = overlay(own.Tools, load.Tools, func(tool string) bool { return load.Tools[tool] != nil })
	return nil
}

// overlay returns the newer entries, and the older ones whose names are not replaced.
func overlay[V any](older, newer map[string]V, replaced func(name string) bool) map[string]V {
	all := map[string]V{}
	for name, value := range older {
		if !replaced(name) {
			all[name] = value
		}
	}
	maps.Copy(all, newer)
	return all
}

// ignoredKeys lists the keys of the file that only tasks obey.
func (s *subject) ignoredKeys() string {
	file := s.scenario
	rates := file.Rates
	var ignored []string
	for _, key := range []struct {
		name  string
		isSet bool
	}{
		{"limit", file.Limit != 0},
		{"deadline", file.Deadline != 0},
		{"budget", file.Budget != 0},
		{"pace", file.Pace},
		{"review", file.Review != nil},
		{"summary", file.Summary != nil},
		{"fees under rates", rates.PerMessage|rates.PerAttempt|rates.Push|rates.Pull|rates.Async|rates.Pop != 0},
	} {
		if key.isSet {
			ignored = append(ignored, key.name)
		}
	}
	return strings.Join(ignored, ", ")
}
