// Package config reads what a repository says about judging its changes: the
// file .flowbench.yaml, and the trailers of its commits.
package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
)

// FileName is the name under which the file is found.
const FileName = ".flowbench.yaml"

// A File is the settings in one. The zero File has none.
type File struct {
	Path      string
	Threshold *float64
	Rules     []verdict.Rule
	Ceilings  []verdict.Ceiling
	Exclude   []samples.Pattern
	// ExcludePackages are folders beside the file, each of which may end in "/...".
	ExcludePackages []string
	Flags           []string // as go test spells them
	Setup           string
}

// Find reads the nearest file, from the current folder up to the top of its checkout.
func Find() (File, error) {
	dir, err := os.Getwd()
	if err != nil {
		return File{}, err
	}
	for up := "."; ; up = filepath.Join(up, "..") {
		file, err := Load(filepath.Join(up, FileName))
		if !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
		if misnamed := filepath.Join(up, ".flowbench.yml"); exists(misnamed) {
			return File{}, fmt.Errorf("%s would be ignored; rename it to %s", misnamed, FileName)
		}
		if exists(filepath.Join(up, ".git")) || dir == filepath.Dir(dir) {
			return File{}, nil
		}
		dir = filepath.Dir(dir)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Load reads one file.
func Load(path string) (File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	return parse(path, data)
}

// parseFigure reads a figure in a unit: dollars with their sign, a duration with its unit, or else a number.
// A bare number would be nano-dollars or nanoseconds there, which nobody means.
func parseFigure(text, unit string) (float64, error) {
	example := "1000"
	figure, err := strconv.ParseFloat(text, 64)
	switch {
	case unit == samples.Cost || unit == samples.CostPerUseful:
		example = "$0.35"
		dollars, hasSign := strings.CutPrefix(text, "$")
		figure, err = strconv.ParseFloat(dollars, 64)
		figure = math.Round(figure * float64(ledger.Dollar))
		if !hasSign {
			figure = -1
		}
	case samples.IsTime(unit):
		example = "8s"
		var duration time.Duration
		duration, err = time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		figure = float64(duration)
	}
	if err != nil || figure < 0 || math.IsNaN(figure) || math.IsInf(figure, 0) {
		return 0, fmt.Errorf("max is %q; for %s, write one such as %s", text, unit, example)
	}
	return figure, nil
}

// ParseThreshold returns a percentage as a fraction. The sign may be left out,
// except where the number could be a fraction already. The name is for messages.
func ParseThreshold(name, text string) (float64, error) {
	number, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || percent < 0 || math.IsNaN(percent) || math.IsInf(percent, 0) {
		return 0, fmt.Errorf("%s is %q; write a percentage, such as 3%%", name, text)
	}
	if !hasSign && 0 < percent && percent < 1 {
		return 0, fmt.Errorf("%s %s is ambiguous; write %s%% or %.6g%%", name, number, number, 100*percent)
	}
	return percent / 100, nil
}
