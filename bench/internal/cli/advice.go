package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/fixtures"
)

// reproduceCommand returns the command that measures only the worst few benchmarks again.
func reproduceCommand(cmd *cobra.Command, base string, result *gate.Result, testFlags []string) string {
	const most = 3
	var patterns, packages []string
	for _, row := range result.Report.WorstFirst() {
		if (row.Fails || row.Undecided() && result.Report.Undecided) && len(patterns) < most {
			patterns = appendNew(patterns, result.Selectors[row].Bench)
			packages = appendNew(packages, result.Selectors[row].Package)
		}
	}
	if len(patterns) == 0 {
		return ""
	}
	words := slices.Concat(
		[]string{"flowbench", "gate", "--base", base[:12], "--bench", strings.Join(patterns, "|")},
		givenFlags(cmd, "base", "bench", "format", "raw", "all", "max-time"),
		packages,
	)
	if len(testFlags) > 0 {
		words = slices.Concat(words, []string{"--"}, testFlags)
	}
	return shellLine(words...)
}

// acceptable returns the rows that keep a report from passing, and that a user may answer for.
func acceptable(report *verdict.Report) []*verdict.Row {
	return slices.DeleteFunc(report.WorstFirst(), func(row *verdict.Row) bool {
		return row.Verdict == verdict.OverCeiling || !row.Fails && (row.TooFewSamples || !row.Undecided())
	})
}

// acceptCommand returns the command that makes an empty commit, with a trailer for each row.
// Where they are many, it names whole Benchmark functions.
func acceptCommand(report *verdict.Report) string {
	const mostRows = 6
	failing := acceptable(report)
	if len(failing) == 0 {
		return ""
	}
	lines := []string{"git commit --allow-empty --only -m 'Accept the change in benchmarks'"}
	for _, row := range failing {
		name := strings.TrimSpace(row.Benchmark + " " + row.Unit)
		if len(failing) > mostRows && len(report.Failing()) > mostRows { // or it would accept regressions that nobody has seen
			name, _, _ = strings.Cut(row.Benchmark, "/")
		}
		if report.SpansPackages() { // another may have a benchmark of the same name
			name = row.Package + "." + name
		}
		lines = appendNew(lines, shellLine("--trailer", gate.AcceptKey+": "+name))
	}
	return strings.Join(lines, " \\\n  ")
}

// acceptPattern returns a value for --accept that matches the rows, and what the earlier value did.
func acceptPattern(earlier string, failing []*verdict.Row) string {
	var names []string
	for _, row := range failing {
		names = appendNew(names, regexp.QuoteMeta(row.Benchmark+" "+row.Unit))
	}
	pattern := "^(" + strings.Join(names, "|") + ")$"
	if earlier != "" {
		pattern += "|" + earlier
	}
	return pattern
}

// simulateCommand returns the command that compares a few limits under load, or "" if the scenario
// is not by workflow. The scenario is the file's, at that speed.
func simulateCommand(file string, s *fixtures.Scenario, speed float64) (string, error) {
	if !s.ByWorkflow() {
		return "", nil
	}
	limits, err := explore.LimitsToTry(s, exampleRate*speed)
	if err != nil {
		return "", err
	}
	return simulateLimits(file, s, limits), nil
}

// exampleRate is the arrivals a second that advice gives a scenario with none.
const exampleRate = 2

// limitsAround returns a few limits on each side of one that a sweep recommends.
func limitsAround(limit int) []int {
	return slices.Compact([]int{max(1, limit/2), max(1, limit*3/4), limit, limit * 3 / 2, limit * 2})
}

// simulateLimits returns the command that compares those limits under load.
func simulateLimits(file string, s *fixtures.Scenario, limits []int) string {
	words := []string{"flowbench", "simulate", file}
	if s.Arrivals == nil {
		words = append(words, "--set", fmt.Sprintf("arrivals.rate=%d/s", exampleRate), "--set", "arrivals.count=1000")
	}
	var values []string
	for _, limit := range limits {
		values = append(values, strconv.Itoa(limit))
	}
	words = append(words, "--vary", "limit="+strings.Join(values, ","))
	return shellLine(words...)
}

// givenFlags returns those that the user set, apart from the named ones.
func givenFlags(cmd *cobra.Command, except ...string) []string {
	var words []string
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch {
		case slices.Contains(except, flag.Name):
		case flag.Value.Type() == "bool" && flag.Value.String() == "true":
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	return words
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

var plainWord = regexp.MustCompile(`^[\w./=:,%+@-]+$`)

// shellLine quotes the words, so that a shell takes each as text.
func shellLine(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
