package outcome

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
)

// Comments returns the lines that go before a benchmark's result, and say what that cannot hold.
func (r *Record) Comments(benchmark string, load *Load, details samples.Details, isUnrepeatable bool) string {
	workload := samples.Workload{Hash: load.Hash, Program: true, Ablated: r.Without != "", Unrepeatable: isUnrepeatable, Certainty: r.Scope().Certainty}
	text := workload.Comment(benchmark) + details.Comments(benchmark) + "# " + r.Summary() + "\n"
	if load.Transcribed != nil {
		for _, line := range r.Transcript(*load.Transcribed) {
			text += "# | " + doc.Safe(line) + "\n"
		}
	}
	return text
}

// SaveVariable names a folder in which a run is saved.
const SaveVariable = "FLOWBENCH_SAVE"

// Saved is the files that a run was saved in. The warnings say how they differ from it.
type Saved struct{ Paths, Warnings []string }

// Comments returns the lines that tell of them.
func (s Saved) Comments(benchmark string) string {
	text := samples.Details{Warnings: s.Warnings}.Comments(benchmark)
	for _, path := range s.Paths {
		text += "# saved " + doc.Safe(path) + "\n"
	}
	return text
}

var notForFileNames = regexp.MustCompile(`[^\pL\pN_=-]+`)

// Save writes the run into a folder, as scenarios. It does nothing if that is "".
func (r *Record) Save(dir, benchmark string) (saved Saved, err error) {
	if dir == "" {
		return saved, nil
	}
	scenarios, warnings, err := r.Scenarios(notForFileNames.ReplaceAllString(benchmark, "-"))
	if err != nil {
		return saved, err
	}
	saved.Warnings = warnings
	dir, err = filepath.Abs(dir) // go test runs in the package's folder, which may be a surprise
	if err != nil {
		return saved, err
	}
	for _, s := range scenarios {
		text := s.YAML()
		if len(text) > fixtures.MaxFileSize {
			return saved, fmt.Errorf("the run is too long to save, as a scenario can have %d MB; lower arrivals.count", fixtures.MaxFileSize>>20)
		}
		path := filepath.Join(dir, s.Name+".yaml")
		if err := cmp.Or(os.MkdirAll(dir, 0o777), os.WriteFile(path, text, 0o666)); err != nil {
			return saved, fmt.Errorf("%w; set %s to a writable folder", err, SaveVariable)
		}
		saved.Paths = append(saved.Paths, path)
	}
	return saved, nil
}
