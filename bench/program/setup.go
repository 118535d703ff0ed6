package program

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
)

// A setup is a program with its scenario: all that is the same in each of its runs.
type setup struct {
	settings
	start    func(context.Context, *http.Client) Workflow
	file     string
	scenario *fixtures.Scenario
	arrivals []time.Duration
	hash     string
	without  string // the agent that is off, if any

	pollInterval time.Duration // the watchdog's
}

func newSetup(file string, start func(context.Context, *http.Client) Workflow, options []Option) (*setup, error) {
	if start == nil {
		return nil, errors.New("start is nil; give a function that builds the program and returns its workflow")
	}
	scenario, err := fixtures.LoadProgram(file)
	if err != nil {
		return nil, err
	}
	s := &setup{start: start, file: file, scenario: scenario, hash: loadHash(*scenario), pollInterval: defaultPollInterval}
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
		s.scenario.Seed = new(int64(seed))
	}
	s.arrivals, err = s.scenario.ArrivalTimes()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return s, nil
}

// loadHash identifies the load, which is the scenario without its replies. They follow the program's prompts,
// so a change that edits both must still be compared with the old program.
func loadHash(s fixtures.Scenario) string {
	s.Replies = nil
	return s.Hash()
}

// shareLoad lets the gate run two versions of the program under one load. Each keeps its own replies.
func (s *setup) shareLoad() error {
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
	load.Replies = s.scenario.Replies
	s.scenario = load
	return nil
}
