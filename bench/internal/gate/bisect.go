// Package bisect finds the commit that made a benchmark worse, by running the gate on the commits between two.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

// A Bisection is the search, and where it ended.
type Bisection struct {
	Good string `json:"good"`
	Bad  string `json:"bad"`
	// Regression is the worst between the two, and the one that was searched for.
	Regression *verdict.Row `json:"regression"`
	// Others counts the other benchmarks that regressed between them.
	Others int    `json:"others"`
	Steps  []Step `json:"steps"`
	// Commits are where it came in: one, or several if all but the last had to be skipped.
	Commits []Commit `json:"commits"`
	// Confirmation is a fresh comparison across those commits alone.
	Confirmation *verdict.Row `json:"confirmation"`
	Confirmed    bool         `json:"confirmed"`
}

// A Commit is one of the history.
type Commit struct {
	ID      string `json:"commit"`
	Subject string `json:"subject"`
}

// A Step is one commit that was tried.
type Step struct {
	Commit
	Outcome Outcome      `json:"outcome"`
	Row     *verdict.Row `json:"row,omitempty"`    // against a good commit
	Reason  string       `json:"reason,omitempty"` // for a skip
}

// An Outcome says on which side of the regression a commit is.
type Outcome string

// The outcomes.
const (
	Good    Outcome = "good"
	Bad     Outcome = "bad"
	Skipped Outcome = "skipped"
)

// A Search holds what a bisection works with.
type Search struct {
	Checkout *checkout.Checkout
	Compare  func(context.Context, Options) (*Result, error)
	// Options are for each comparison. Base is the good commit, and Head the bad one.
	Options Options
	// Tried is told of each step as it ends.
	Tried func(Step)

	result Bisection
}

// Run searches the commits after Base, up to Head.
func (s *Search) Run(ctx context.Context) (*Bisection, error) {
	good := s.Options.Base
	bad := s.Options.Head
	s.result = Bisection{Good: good.Commit, Bad: bad.Commit, Steps: []Step{}}
	if common, _ := s.Checkout.MergeBase(ctx, good.Commit, bad.Commit); common != good.Commit || common == bad.Commit {
		return nil, fmt.Errorf("%s does not come before %s; give the older, good commit first", good.Name, bad.Name)
	}
	if err := s.chooseRegression(ctx); err != nil {
		return nil, err
	}

	suspects, err := s.narrow(ctx, good.Commit, bad.Commit)
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, suspects); err != nil {
		return nil, err
	}
	return &s.result, s.lookIntoMerge(ctx, suspects)
}

// chooseRegression compares the two ends, and narrows the options to the worst regression.
func (s *Search) chooseRegression(ctx context.Context) error {
	o := s.Options
	o.Explain = false
	o.StopAtGross = true
	whole, err := s.Compare(ctx, o)
	if err != nil {
		return err
	}
	others := map[Selector]bool{}
	for _, row := range whole.Report.Failing() {
		if row.Verdict == verdict.Regressed {
			s.result.Regression = cmp.Or(s.result.Regression, row)
			others[whole.Selectors[row]] = true
		}
	}
	if s.result.Regression == nil {
		return fmt.Errorf("no regression was found between %s and %s, so there is nothing to search for; "+
			"check the commits, or choose a benchmark with --bench and raise --max-time", o.Base.Name, o.Head.Name)
	}
	s.result.Others = len(others) - 1
	selector := whole.Selectors[s.result.Regression]
	s.Options.Packages = []string{selector.Package}
	s.Options.Bench = selector.Bench
	return nil
}

// narrow returns the first bad commit on the line from good to bad, after any skipped ones just before it.
func (s *Search) narrow(ctx context.Context, good, bad string) ([]checkout.Commit, error) {
	suspects, err := s.Checkout.Line(ctx, good, bad)
	if err != nil {
		return nil, err
	}
	skipped := map[string]bool{}
	for at := untried(suspects, skipped); at >= 0; at = untried(suspects, skipped) {
		outcome, err := s.try(ctx, good, suspects[at])
		switch {
		case err != nil:
			return nil, err
		case outcome == Good:
			suspects = suspects[at+1:]
		case outcome == Bad:
			suspects = suspects[:at+1]
		default:
			skipped[suspects[at].ID] = true
		}
	}
	return suspects, nil
}

// untried returns the index of the middle commit of those that can still be tried, or -1. The last is known to be bad.
func untried(suspects []checkout.Commit, skipped map[string]bool) int {
	var open []int
	for i, commit := range suspects[:len(suspects)-1] {
		if !skipped[commit.ID] {
			open = append(open, i)
		}
	}
	if len(open) == 0 {
		return -1
	}
	return open[len(open)/2]
}

// try compares a commit with a good one.
func (s *Search) try(ctx context.Context, good string, commit checkout.Commit) (Outcome, error) {
	o := s.between(good, commit.ID)
	o.Explain = false
	threshold := s.stepThreshold()
	o.Rules = s.onlyTheRegression(threshold)

	step := Step{Commit: Commit{commit.ID, commit.Subject()}, Outcome: Good}
	var err error
	step.Row, err = s.measure(ctx, o)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		step.Outcome = Skipped
		step.Reason = firstLines(err)
	case step.Row.Verdict == verdict.Regressed,
		step.Row.Verdict == verdict.Inconclusive && step.Row.Worsening() > threshold: // the confirmation will check it
		step.Outcome = Bad
	}
	s.result.Steps = append(s.result.Steps, step)
	s.Tried(step)
	return step.Outcome, nil
}

// stepThreshold returns a third of the whole regression. That is quick to tell
// from none, and passes over small changes that came before the large one.
func (s *Search) stepThreshold() float64 {
	const most = 10
	whole := s.result.Regression
	switch {
	case whole.Difference != nil:
		return math.Abs(*whole.Difference) / 3
	case whole.Exact:
		return min(most, math.Cbrt(1+math.Abs(*whole.Change))-1)
	}
	return min(most, math.Cbrt(1+whole.Worsening())-1)
}

// onlyTheRegression returns rules by which no other metric takes any time.
func (s *Search) onlyTheRegression(threshold float64) []verdict.Rule {
	return []verdict.Rule{{Off: true}, {Unit: s.result.Regression.Unit, Threshold: threshold}}
}

func (s *Search) between(base, head string) Options {
	o := s.Options
	o.Base = Revision{Commit: base, Name: base[:8]}
	o.Head = Revision{Commit: head, Name: head[:8]}
	return o
}

// measure returns the row of the regression that is searched for.
func (s *Search) measure(ctx context.Context, o Options) (*verdict.Row, error) {
	result, err := s.Compare(ctx, o)
	if err != nil {
		return nil, err
	}
	wanted := s.result.Regression
	for _, row := range result.Report.Rows {
		same := row.Benchmark == wanted.Benchmark && row.Unit == wanted.Unit
		switch {
		case !same || row.Verdict == verdict.Added || row.Verdict == verdict.Removed:
		case row.Doubted:
			return nil, fmt.Errorf("its change in %s is %s", row.Unit, row.Note)
		case row.Verdict == verdict.Inconclusive && row.Samples == 0:
			return nil, errors.New("there was no time for a sample; raise --max-time")
		default:
			return row, nil
		}
	}
	return nil, fmt.Errorf("%s gives no %s there", wanted.Benchmark, wanted.Unit)
}

func firstLines(err error) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(err.Error()), " "))
}

// confirm measures across the suspects again, with fresh samples and the user's own threshold.
// The answer so far is replaced, unless it was confirmed and this one is not.
func (s *Search) confirm(ctx context.Context, suspects []checkout.Commit) error {
	// The parent is the last good commit, unless the good one was merged in from a branch.
	base := s.Options.Base.Commit
	if len(suspects[0].Parents) > 0 {
		base = suspects[0].Parents[0]
	}
	o := s.between(base, suspects[len(suspects)-1].ID)
	o.Rules = s.onlyTheRegression(s.result.Regression.Threshold())
	row, err := s.measure(ctx, o)
	if err != nil {
		return fmt.Errorf("confirming %s: %w", o.Head.Name, err)
	}
	confirmed := row.Verdict == verdict.Regressed
	if s.result.Confirmed && !confirmed {
		return nil
	}
	s.result.Confirmation = row
	s.result.Confirmed = confirmed
	s.result.Commits = nil
	for _, commit := range suspects {
		s.result.Commits = append(s.result.Commits, Commit{commit.ID, commit.Subject()})
	}
	return nil
}

// lookIntoMerge goes on along the branch that a bad merge brought in. If that
// branch is good by itself, the merge is to blame, and stays the answer.
func (s *Search) lookIntoMerge(ctx context.Context, suspects []checkout.Commit) error {
	parents := suspects[0].Parents
	if !s.result.Confirmed || len(suspects) > 1 || len(parents) != 2 {
		return nil
	}
	fork, _ := s.Checkout.MergeBase(ctx, parents[0], parents[1])
	if fork == "" { // unrelated histories
		return ctx.Err()
	}
	branch, err := s.Checkout.Line(ctx, fork, parents[1])
	if err != nil || len(branch) == 0 {
		return err
	}
	if outcome, err := s.try(ctx, fork, branch[len(branch)-1]); outcome != Bad {
		return err
	}
	suspects, err = s.narrow(ctx, fork, parents[1])
	if err != nil {
		return err
	}
	if err := s.confirm(ctx, suspects); err != nil {
		return err
	}
	return s.lookIntoMerge(ctx, suspects)
}
