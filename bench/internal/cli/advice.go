package cli

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/fixtures"
)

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

// The flags that shorten a real run: of an experiment, and of compare.
const (
	shortenRun    = "--speed or --runner simulator shortens it"
	shortenRounds = "--speed, --rounds and --runners shorten it"
)

// tellIfLong says that the scenario's runs will take so many nanoseconds, if that is over a minute.
func (a *app) tellIfLong(s *fixtures.Scenario, ns float64, remedy string) {
	if s.Arrivals != nil {
		remedy += ", and so does a higher arrivals.rate in the file"
	}
	if ns > float64(time.Minute) {
		a.tell("this will take about " + doc.Roughly(ns) + "; " + remedy)
	}
}
