package outcome

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// A Load is what a user's program runs under: its scenario file, as the environment variables change that.
type Load struct {
	File       string
	Scenario   *fixtures.Scenario
	Recordings *recording.Set // nil if it has none
	Arrivals   []time.Duration
	Hash       string
	// Transcribed is the workflow whose transcript is printed, if any.
	Transcribed *int
	// KeepsText has a run keep its prompts, replies and output, for a [Story].
	KeepsText bool
}

// ReadLoad reads the file. If that need have no arrivals and has none, there is one.
func ReadLoad(file string, needsArrivals bool) (*Load, error) {
	scenario, err := fixtures.LoadProgram(file)
	if err != nil {
		return nil, err
	}
	l := &Load{File: file, Scenario: scenario, Arrivals: []time.Duration{0}, KeepsText: os.Getenv(samples.StoryVariable) != ""}
	if l.Recordings, err = recording.Load(scenario); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	l.Hash = loadHash(*scenario, l.Recordings)
	if err := l.shareLoad(); err != nil {
		return nil, err
	}
	if text := os.Getenv(samples.SeedVariable); text != "" {
		seed, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return nil, fmt.Errorf("%s is %q; set it to a whole number, 0 or more", samples.SeedVariable, text)
		}
		l.Scenario.Seed = new(int64(seed))
	}
	if needsArrivals || l.Scenario.Arrivals != nil {
		if l.Arrivals, err = l.Scenario.ArrivalTimes(); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if text := os.Getenv(transcriptVariable); text != "" && !UnderGate() {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 || n >= len(l.Arrivals) {
			return nil, fmt.Errorf("%s is %q; set it to the number of a workflow, from 0 to %d", transcriptVariable, text, len(l.Arrivals)-1)
		}
		l.Transcribed = &n
	}
	return l, nil
}

// StoryWorkflow returns the number of the workflow that a page should tell of, or -1 to leave that open.
func (l *Load) StoryWorkflow() int { return *cmp.Or(l.Transcribed, new(-1)) }

// Files returns those that the load was read from.
func (l *Load) Files() []string { return append([]string{l.File}, pathsOf(l.Recordings)...) }

func pathsOf(recordings *recording.Set) (paths []string) {
	if recordings != nil {
		for _, file := range recordings.Files {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// UnderGate reports whether the gate is running the program.
func UnderGate() bool { return os.Getenv(samples.PairedVariable) != "" }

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
func (l *Load) shareLoad() error {
	if path := os.Getenv(samples.WriteLoadVariable); path != "" {
		return l.writeLoad(path)
	}
	path := os.Getenv(samples.ReadLoadVariable)
	if path == "" {
		return nil
	}
	load, err := fixtures.LoadProgram(path)
	if err != nil {
		return err
	}
	if !slices.Equal(load.Recordings, l.copiedRecordings()) {
		shared, err := recording.Load(load)
		if err != nil {
			return err
		}
		if shared != nil {
			shared.PrefersUnedited = os.Getenv(samples.OwnRecordingsVariable) != ""
			shared.Spare, l.Recordings = l.Recordings, shared
		}
	}
	l.Hash = loadHash(*load, l.Recordings)
	load.Replies = l.Scenario.Replies
	l.Scenario = load
	return nil
}

// copiedRecordings returns their names beside a load's file. Two sides' copies of one recording have one name.
func (l *Load) copiedRecordings() (names []string) {
	for i, digest := range digestsOf(l.Recordings) {
		names = append(names, filepath.Join(digest, filepath.Base(l.Recordings.Files[i].Path)))
	}
	return names
}

// writeLoad copies the recordings too, since the other side runs in another checkout.
func (l *Load) writeLoad(path string) error {
	load := *l.Scenario
	load.Recordings = l.copiedRecordings()
	for i, name := range load.Recordings {
		data, err := os.ReadFile(l.Recordings.Files[i].Path)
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
