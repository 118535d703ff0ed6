package gate

import (
	"bytes"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/input"
)

// ConfigName is the name of the file that holds a repository's settings.
const ConfigName = ".flowbench.yaml"

// A Config is the settings of one such file, over the defaults.
type Config struct {
	verdict.Policy
	Path string // "" if there is no file
	// ExcludePackages are folders beside the file, each of which may end in "/...".
	ExcludePackages []string
	TestFlags       []string // as go test spells them
	Setup           string   // a shell command to run at the top of each version
	Programs        []Program
}

// LoadConfig reads the file at path. If that is "", it reads the nearest one, from the current folder
// up to the top of its checkout, and there need be none.
func LoadConfig(path string) (Config, error) {
	if path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return Config{}, err
		}
		return parseConfig(path, data)
	}
	dir, err := os.Getwd()
	if err != nil {
		return Config{}, err
	}
	for up := "."; ; up = filepath.Join(up, "..") {
		config, err := LoadConfig(filepath.Join(up, ConfigName))
		if !errors.Is(err, fs.ErrNotExist) {
			return config, err
		}
		if misnamed := filepath.Join(up, ".flowbench.yml"); checkout.Exists(misnamed) {
			return Config{}, fmt.Errorf("%s would be ignored; rename it to %s", misnamed, ConfigName)
		}
		if checkout.Exists(filepath.Join(up, ".git")) || dir == filepath.Dir(dir) {
			return parseConfig("", nil)
		}
		dir = filepath.Dir(dir)
	}
}

// NoteExclusions tells a report what the file left out of it.
func (c Config) NoteExclusions(report *verdict.Report) {
	excluded := slices.Clone(c.ExcludePackages)
	for _, pattern := range c.Exclude {
		excluded = append(excluded, pattern.String())
	}
	if len(excluded) > 0 {
		report.LeftOut = append(report.LeftOut, fmt.Sprintf("%s, by %s", strings.Join(excluded, ", "), c.Path))
	}
}

var (
	configKeys  = input.NewKeys([]string{"threshold", "thresholds", "ceilings", "exclude", "exclude_packages", "flags", "setup", "programs"})
	ruleKeys    = input.NewKeys([]string{"bench", "unit", "threshold"})
	ceilingKeys = input.NewKeys([]string{"bench", "unit", "max"})
)

func parseConfig(path string, data []byte) (Config, error) {
	c := Config{Path: path, Policy: verdict.Policy{Threshold: verdict.DefaultThreshold}}
	const limit = 1 << 20
	document, err := input.ReadYAML(path, bytes.NewReader(data), limit)
	if errors.Is(err, input.ErrEmpty) { // every key is optional
		return c, nil
	}
	if err != nil {
		return c, err
	}
	for _, field := range document.Top("the settings").Fields(configKeys) {
		if field.Key == "threshold" {
			c.Threshold = readThreshold(field)
			continue
		}
		if field.Key == "programs" {
			c.Programs = readPrograms(field)
			continue
		}
		for item := range field.Items() {
			c.add(item)
		}
		_, err := gotool.ParseFlags(c.TestFlags) // all together, as a flag and its value may be two items
		check(field, err)
	}
	return c, document.Err()
}

// add takes one item of a key whose value is a list.
func (c *Config) add(item input.Field) {
	if item.Null() {
		return
	}
	switch item.Key {
	case "thresholds":
		c.Rules = append(c.Rules, readRule(item))
	case "ceilings":
		c.Ceilings = append(c.Ceilings, readCeiling(item))
	case "exclude":
		c.Exclude = append(c.Exclude, readPattern(item))
	case "exclude_packages":
		if !build.IsLocalImport(readText(item)) {
			item.Errorf("%q is not a folder; write one such as ./examples/..., from this file's folder", item.Text())
		}
		c.ExcludePackages = append(c.ExcludePackages, filepath.Clean(readText(item)))
	case "flags":
		parser := shellwords.NewParser()
		words, err := parser.Parse(readText(item))
		if err != nil || parser.Position >= 0 { // it stopped at one of a shell's operators
			item.Errorf("%q cannot be split into flags; put quotes around a value with any of ' \" ( ) | & ; < >", item.Text())
		}
		c.TestFlags = append(c.TestFlags, words...)
	case "setup":
		c.Setup = strings.TrimPrefix(c.Setup+"\n"+readText(item), "\n")
	}
}

func readRule(item input.Field) (rule verdict.Rule) {
	hasThreshold := false
	for _, field := range item.Fields(ruleKeys) {
		switch field.Key {
		case "bench":
			rule.Benchmark = readPattern(field)
		case "unit":
			rule.Unit = readText(field)
		case "threshold":
			hasThreshold = true
			rule.Off = field.Text() == "off"
			if !rule.Off {
				rule.Threshold = readThreshold(field)
			}
		}
	}
	if !hasThreshold {
		item.Errorf("this rule has no threshold; add one such as threshold: 10%%, or threshold: off")
	}
	return rule
}

func readCeiling(item input.Field) (ceiling verdict.Ceiling) {
	var most *input.Field
	for _, field := range item.Fields(ceilingKeys) {
		switch field.Key {
		case "bench":
			ceiling.Benchmark = readPattern(field)
		case "unit":
			ceiling.Unit = readText(field)
		case "max":
			most = &field
		}
	}
	switch {
	case ceiling.Unit == "" || most == nil:
		item.Errorf("a ceiling needs a unit and a max, as in {unit: nanousd/op, max: $0.35}")
	case ceiling.Unit == samples.Cost || ceiling.Unit == samples.CostPerUseful:
		if !strings.HasPrefix(most.Text(), "$") { // a bare number could be meant as nano-dollars
			most.Errorf("max is %q; for %s, write one such as $0.35", most.Text(), ceiling.Unit)
		}
		ceiling.Max = float64(most.Money())
	case samples.IsTime(ceiling.Unit):
		ceiling.Max = float64(most.Duration())
	default:
		ceiling.Max = most.Float()
	}
	return ceiling
}

// readText refuses an empty text, which as a pattern would match everything. It returns the text byte for
// byte, without the normal form that Field.Text gives it, as it may name a file.
func readText(field input.Field) string {
	if strings.TrimSpace(field.Text()) == "" {
		field.Errorf("%s is empty; write some text, or leave it out", field.Key)
	}
	return field.Value.Value
}

func readPattern(field input.Field) samples.Pattern {
	pattern, err := samples.ParsePattern(readText(field))
	check(field, err)
	return pattern
}

func readThreshold(field input.Field) float64 {
	threshold, err := ParseThreshold(field.Key, field.Text())
	check(field, err)
	return threshold
}

// check gives an error the field's line.
func check(field input.Field, err error) {
	if err != nil {
		field.Errorf("%v", err)
	}
}

// ParseThreshold returns a percentage as a fraction. The sign may be left out,
// except where the number could be a fraction already. The name is for messages.
func ParseThreshold(name, text string) (float64, error) {
	number, hasSign := strings.CutSuffix(text, "%")
	exact, isNumber := ledger.ParseDecimal(strings.TrimSpace(number))
	if !isNumber {
		return 0, fmt.Errorf("%s is %q; write a percentage, such as 3%%", name, text)
	}
	percent, _ := exact.Float64()
	if !hasSign && 0 < percent && percent < 1 {
		return 0, fmt.Errorf("%s %s is ambiguous; write %s%% or %.6g%%", name, number, number, 100*percent)
	}
	return percent / 100, nil
}
