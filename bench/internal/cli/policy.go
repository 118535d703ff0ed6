package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

// policyFlags say which changes count. They are shared by gate, diff and bisect.
type policyFlags struct {
	threshold  string
	allocsOnly bool
	configPath string

	config gate.File // set by policy
}

func (f *policyFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.threshold, "threshold", fmt.Sprint(100*verdict.DefaultThreshold, "%"),
		"the smallest change in a timing that counts, in `PERCENT`")
	flags.BoolVar(&f.allocsOnly, "allocs-only", false, "gate B/op, allocs/op and exact metrics, and only show time")
	flags.StringVar(&f.configPath, "config", "", "read settings from `FILE` (default: the nearest "+gate.FileName+")")
}

// policy reads the configuration file, over which the flags have the last word.
func (f *policyFlags) policy(cmd *cobra.Command) (policy verdict.Policy, err error) {
	if f.configPath == "" {
		f.config, err = gate.Find()
	} else {
		f.config, err = gate.Load(f.configPath)
	}
	if err != nil {
		return policy, err
	}
	policy = verdict.Policy{Rules: f.config.Rules, Ceilings: f.config.Ceilings, Exclude: f.config.Exclude, GateMemory: f.allocsOnly}
	policy.Threshold, err = gate.ParseThreshold("--threshold", f.threshold)
	if f.config.Threshold != nil && !cmd.Flags().Changed("threshold") {
		policy.Threshold = *f.config.Threshold
	}
	return policy, err
}

// verdictFlags are those of the commands that pass or fail: gate and diff.
type verdictFlags struct {
	policyFlags
	accept string
	strict bool
	all    bool
}

func (f *verdictFlags) add(cmd *cobra.Command) {
	f.policyFlags.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.accept, "accept", "", "let changes through where `REGEXP` matches \"BENCHMARK UNIT\"")
	flags.BoolVar(&f.strict, "strict", false, "fail on inconclusive rows too")
	flags.BoolVar(&f.all, "all", false, "show every row, and not only the worst")
}

func (f *verdictFlags) policy(cmd *cobra.Command) (verdict.Policy, error) {
	policy, err := f.policyFlags.policy(cmd)
	if err != nil {
		return policy, err
	}
	policy.Strict = f.strict
	if f.accept != "" {
		policy.Accept, err = regexp.Compile(f.accept)
		if err != nil {
			return policy, fmt.Errorf("--accept: %w", err)
		}
	}
	return policy, nil
}

// printVerdict returns errVerdict for a failure, and an error that says why if there is no verdict.
// The remedy is for too few samples.
func (f *verdictFlags) printVerdict(a *app, report *verdict.Report, remedy string) error {
	excluded := slices.Clone(f.config.ExcludePackages)
	for _, pattern := range f.config.Exclude {
		excluded = append(excluded, pattern.String())
	}
	if len(excluded) > 0 {
		report.LeftOut = append(report.LeftOut, fmt.Sprintf("%s, by %s", strings.Join(excluded, ", "), f.config.Path))
	}
	if err := a.print(verdict.View{Report: report, All: f.all}); err != nil {
		return err
	}
	switch {
	case report.Undecided:
		return whyUndecided(report, remedy)
	case !report.Passed:
		return errVerdict
	}
	return nil
}

func whyUndecided(report *verdict.Report, remedy string) error {
	var doubts []string
	tooFew := 0
	for _, row := range report.Rows {
		if row.TooFewSamples {
			tooFew++
		} else if row.Undecided() {
			doubts = appendNew(doubts, row.Unit)
		}
	}
	switch {
	case len(doubts) > 0:
		return fmt.Errorf("the two sides differ in what the figures cannot show (%s); settle that, or accept it", doc.List(doubts, ", "))
	case tooFew > 0:
		return fmt.Errorf("there are too few samples to decide %s; %s", doc.Count(tooFew, "row"), remedy)
	}
	return errors.New("nothing was judged, as no unit says which way is better; declare one")
}
