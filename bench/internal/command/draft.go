package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// A Draft is a first scenario for a program, from one run of it.
type Draft struct {
	Scenario string // the file's text
	Record   *outcome.Record
	// Asked has each agent's first request.
	Asked []provider.Request
}

// Draft runs the program once, against a provider that has any model, and answers from the recordings where it can.
// The scenario is for a file in that folder.
func (p Program) Draft(ctx context.Context, folder string, recordings []string) (*Draft, error) {
	scenario := &fixtures.Scenario{Folder: folder}
	for _, path := range recordings {
		absolute, _ := filepath.Abs(path)
		from, _ := filepath.Abs(folder)
		relative, err := filepath.Rel(from, absolute)
		if err != nil {
			return nil, err
		}
		scenario.Recordings = append(scenario.Recordings, relative)
	}
	set, err := recording.Load(scenario)
	if err != nil {
		return nil, err
	}
	d := &Draft{}
	observe := func(r provider.Request) (fixtures.Reply, bool) {
		if !slices.ContainsFunc(d.Asked, func(first provider.Request) bool { return first.Agent == r.Agent }) {
			d.Asked = append(d.Asked, r)
		}
		return fixtures.Reply{}, false
	}
	load := &outcome.Load{Scenario: scenario, Recordings: set, Arrivals: []time.Duration{0}}
	if d.Record, err = p.runWith(ctx, load, provider.Options{AnyModel: true, Reply: observe}); err != nil {
		return nil, err
	}
	if d.Record.Bill.Billed == 0 { // a program that called, and then failed on a made-up answer, needs the file all the more
		return nil, cmp.Or(d.Record.Check(), errors.New("the provider could answer none of the calls"))
	}
	d.Scenario = d.write()
	return d, nil
}

const madeUp = " # made up"

// MakesUp reports whether the scenario has figures that are made up.
func (d *Draft) MakesUp() bool { return strings.Contains(d.Scenario, madeUp) }

// Warnings returns what the user has to see to before the scenario measures the whole program.
func (d *Draft) Warnings() (warnings []string) {
	for _, gap := range d.Record.Details("").Basis.Gaps {
		if slices.Contains([]samples.GapKind{samples.Outside, samples.Failures, samples.Unsupported, samples.Unmatched}, gap.Kind) {
			warnings = append(warnings, gap.What+"; "+gap.Fix)
		}
	}
	if slices.ContainsFunc(d.Record.Calls, func(c provider.Call) bool { return c.MadeUp && c.HasTools }) {
		warnings = append(warnings, "the program offers tools, which a made-up answer does not call, so what follows a tool's call was not seen; "+
			"give init a recording, or add a rule with a tool_call")
	}
	return slices.Compact(warnings)
}

func (d *Draft) write() string {
	lines := []string{
		"# The simulated provider for this program. Replace each figure that is marked as made up.",
		"# arrivals: {rate: 1/s, count: 20} # without this, the command runs once",
	}
	if files := d.Record.Scenario.Recordings; len(files) > 0 {
		lines = append(lines, "recordings:")
		for _, file := range files {
			lines = append(lines, "  - "+Quote(file))
		}
	}
	answered := stats.Filter(d.Record.Calls, func(c provider.Call) bool { return c.Model != "" && c.Problem == "" && !c.Free })
	var models []string
	for _, calls := range stats.Gather(answered, func(c provider.Call) string { return c.Model }) {
		if keys := missingKeys(calls); len(keys) > 0 {
			models = append(append(models, "  "+Quote(calls[0].Model)+":"), keys...)
		}
	}
	if len(models) > 0 {
		lines = append(append(lines, "models: # a well-known model needs no prices"), models...)
	}
	if d.Record.Recordings == nil { // a rule would hide the recordings
		lines = append(lines, d.rules()...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// missingKeys returns the lines that give a model what its calls lacked.
func missingKeys(calls []provider.Call) (lines []string) {
	if slices.ContainsFunc(calls, func(c provider.Call) bool { return c.Unpriced }) {
		lines = append(lines, "    input: 1"+madeUp+": dollars for a million tokens", "    cache_read: 0.1"+madeUp, "    cache_write: 1.25"+madeUp, "    output: 4"+madeUp)
	}
	if slices.ContainsFunc(calls, func(c provider.Call) bool { return c.Untimed }) {
		lines = append(lines, "    first_token: 600ms"+madeUp, "    per_token: 15ms"+madeUp)
	}
	var efforts []string
	for _, c := range calls {
		if c.Marks&provider.Reasons != 0 {
			efforts = append(efforts, Quote(c.Effort)+": 300")
		}
	}
	if len(efforts) > 0 {
		lines = append(lines, "    efforts: {"+strings.Join(doc.Distinct(efforts), ", ")+"}"+madeUp+": tokens of reasoning")
	}
	return lines
}

// rules has one for all calls, and for each agent one that is commented out. A rule that goes by
// a prompt's text has to be reworded with it, and one that calls a tool runs the user's real tool.
func (d *Draft) rules() []string {
	const mostAgents = 12
	lines := []string{"replies: # the first rule that matches answers, with text that fits the request's schema"}
	for _, r := range d.Asked[:min(mostAgents, len(d.Asked))] {
		lines = append(lines, fmt.Sprintf("  # %s, on %s", doc.Safe(r.Agent), doc.Safe(r.Model)))
		if len(r.Tools) > 0 {
			tool := Quote(r.Tools[0])
			lines = append(lines, fmt.Sprintf("  # - {offers: %s, tool_call: {name: %s}}", tool, tool))
		}
		lines = append(lines, fmt.Sprintf("  # - {contains: %q, output_tokens: 200}", Opening(r)))
	}
	return append(lines, "  - {output_tokens: 200}"+madeUp)
}

// Opening returns the first words of an agent's instructions.
func Opening(r provider.Request) string {
	const longest = 48
	line, _, _ := strings.Cut(strings.TrimSpace(r.Instructions), "\n")
	start := fmt.Sprintf("%.*s", longest, line)
	if at := strings.LastIndexByte(start, ' '); at > 0 && start != line {
		start = start[:at]
	}
	return strings.TrimSpace(start)
}

var plainText = regexp.MustCompile(`^[A-Za-z][\w./-]*( [\w./=-]+)*$`)

// Quote writes a text as YAML reads it back.
func Quote(text string) string {
	if plainText.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}
