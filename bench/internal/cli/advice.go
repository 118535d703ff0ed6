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
	"github.com/flowbench/flowbench/fixtures"
)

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
