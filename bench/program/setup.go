package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// A setup is a program with its scenario: all that is the same in each of its runs.
type setup struct {
	settings
	start      func(context.Context, *http.Client) Workflow
	file       string
	scenario   *fixtures.Scenario
	recordings *recording.Set // nil if it has none
	arrivals   []time.Duration
	hash       string
	without    string // the agent that is off, if any
	// transcribed is the workflow whose transcript is printed, if any.
	transcribed *int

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
	s := &setup{start: start, file: file, scenario: scenario, pollInterval: defaultPollInterval}
	if s.recordings, err = recording.Load(scenario); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	s.hash = loadHash(*scenario, s.recordings)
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
	if text := os.Getenv(transcriptVariable); text != "" && !underGate() {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 || n >= len(s.arrivals) {
			return nil, fmt.Errorf("%s is %q; set it to the number of a workflow, from 0 to %d", transcriptVariable, text, len(s.arrivals)-1)
		}
		s.transcribed = &n
	}
	return s, nil
}

const transcriptVariable = "FLOWBENCH_TRANSCRIPT"

// loadHash identifies the load, which is the scenario without its replies. They follow the program's prompts,
// so a change that edits both must still be compared with the old program.
// Recordings survive such a change, and so are a part of the load. They count by what they hold, and not by their names.
func loadHash(s fixtures.Scenario, recordings *recording.Set) string {
	s.Replies, s.Recordings = nil, digestsOf(recordings)
	return s.Hash()
}

func digestsOf(recordings *recording.Set) (digests []string) {
	if recordings != nil {
		for _, file := range recordings.Files {
			digests = append(digests, file.Digest)
		}
	}
	return digests
}

// shareLoad lets the gate run two versions of the program under one load. Each keeps its own
// replies, and its own recordings for the calls that the load's do not fit.
func (s *setup) shareLoad() error {
	if path := os.Getenv(samples.WriteLoadVariable); path != "" {
		return s.writeLoad(path)
	}
	path := os.Getenv(samples.ReadLoadVariable)
	if path == "" {
		return nil
	}
	load, err := fixtures.LoadProgram(path)
	if err != nil {
		return err
	}
	if !slices.Equal(load.Recordings, s.copiedRecordings()) {
		shared, err := recording.Load(load)
		if err != nil {
			return err
		}
		if shared != nil {
			shared.PrefersUnedited = os.Getenv(samples.OwnRecordingsVariable) != ""
			shared.Spare, s.recordings = s.recordings, shared
		}
	}
	s.hash = loadHash(*load, s.recordings)
	load.Replies = s.scenario.Replies
	s.scenario = load
	return nil
}

// copiedRecordings returns their names beside a load's file. Two sides' copies of one recording have one name.
func (s *setup) copiedRecordings() (names []string) {
	for i, digest := range digestsOf(s.recordings) {
		names = append(names, filepath.Join(digest, filepath.Base(s.recordings.Files[i].Path)))
	}
	return names
}

// writeLoad copies the recordings too, since the other side runs in another checkout.
func (s *setup) writeLoad(path string) error {
	load := *s.scenario
	load.Recordings = s.copiedRecordings()
	for i, name := range load.Recordings {
		data, err := os.ReadFile(s.recordings.Files[i].Path)
		name = filepath.Join(filepath.Dir(path), name)
		if err != nil {
			return err
		}
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)); err != nil {
			return err
		}
	}
	return os.WriteFile(path, load.YAML(), 0o600)
}
