package program

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A setup is a program with its scenario: all that is the same in each of its runs.
type setup struct {
	settings
	*outcome.Load
	start   func(context.Context, *http.Client) Workflow
	without string // the agent that is off, if any
	// experiment is nil unless the run is one that looks for waste.
	experiment *provider.Options

	pollInterval time.Duration // the watchdog's
}

func newSetup(file string, start func(context.Context, *http.Client) Workflow, options []Option) (*setup, error) {
	if start == nil {
		return nil, errors.New("start is nil; give a function that builds the program and returns its workflow")
	}
	load, err := outcome.ReadLoad(file, true)
	if err != nil {
		return nil, err
	}
	s := &setup{Load: load, start: start, pollInterval: defaultPollInterval}
	for _, option := range options {
		option(&s.settings)
	}
	return s, nil
}
