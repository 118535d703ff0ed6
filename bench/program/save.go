package program

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

const saveVariable = "FLOWBENCH_SAVE"

var notForFileNames = regexp.MustCompile(`[^\pL\pN_=-]+`)

// save writes the whole run as one scenario, and its workflow at the p95 as another, for a timeline.
func (s *subject) save(o *record, dir, benchmark string) error {
	strays := o.callsWhere(func(c provider.Call) bool { return c.Arrival < 0 })
	if len(strays) > 0 && len(strays) == len(o.calls) {
		return errors.New("the run cannot be saved, as no call has a workflow's context; pass that on to the model calls")
	}
	if len(strays) > 0 {
		fmt.Print(samples.WarningComment(benchmark,
			"the saved run leaves out "+doc.Count(len(strays), "call")+" with no workflow's context"))
	}
	if f := o.figures; f.refused > 0 && f.failed > 0 {
		fmt.Print(samples.WarningComment(benchmark, "the saved run lacks the calls that failed workflows never got to make, "+
			"so it is a lighter load; to size a limit, save a run without one"))
	}
	dir, err := filepath.Abs(dir) // go test runs in the package's folder, which may be a surprise
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("%w; set %s to a writable folder", err, saveVariable)
	}

	name := notForFileNames.ReplaceAllString(benchmark, "-")
	recording := outcome.New(s.scenario, o.workflows, o.calls)
	err = writeScenario(recording.Whole(), dir, name)
	for n, w := range o.workflows {
		if err == nil && w.Err == nil && w.Latency() == o.figures.p95 {
			return writeScenario(recording.One(n), dir, name+".p95")
		}
	}
	return err
}

func writeScenario(s *fixtures.Scenario, dir, name string) error {
	s.Name = name
	text := s.YAML()
	if len(text) > fixtures.MaxFileSize {
		return fmt.Errorf("the run is too long to save, as a scenario can have %d MB; lower arrivals.count", fixtures.MaxFileSize>>20)
	}
	path := filepath.Join(dir, name+".yaml")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		return fmt.Errorf("%w; set %s to a writable folder", err, saveVariable)
	}
	fmt.Println("# saved", doc.Safe(path))
	return nil
}
