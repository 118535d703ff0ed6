package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

// A Bisection is the steps of a search for a commit, and its answer.
type Bisection struct {
	Good string `json:"good"`
	Bad  string `json:"bad"`
	// Regression is the worst between the two, and the one that was searched for.
	Regression *verdict.Row `json:"regression"`
	// Others counts the other benchmarks that regressed between them.
	Others int    `json:"others"`
	Steps  []Step `json:"steps"`
	// Commits are where it came in: one, or several if all but the last had to be skipped.
	Commits []checkout.Commit `json:"commits"`
	// Confirmation is a fresh comparison across those commits alone.
	Confirmation *verdict.Row `json:"confirmation"`
	Confirmed    bool         `json:"confirmed"`
}

// A Step is one commit that was tried.
type Step struct {
	checkout.Commit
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

// A search is a bisection under way.
type search struct {
	*repository
	options Options // for each comparison; base is the good commit, and head the bad one
	tried   func(Step)
	result  Bisection
}

// Bisect finds the commit after good, up to bad, that made a benchmark worse. It runs the gate
// between the two, takes the worst regression, and searches for that. It calls tried as each step ends.
func Bisect(ctx context.Context, good, bad string, o Options, tried func(Step)) (*Bisection, error) {
	git, err := checkout.Open(ctx, ".")
	if err != nil {
		return nil, err
	}
	o.base, err = resolve(ctx, git, good)
	if err != nil {
		return nil, err
	}
	o.head, err = resolve(ctx, git, bad)
	if err != nil {
		return nil, err
	}
	if common, _ := git.MergeBase(ctx, o.base.Commit, o.head.Commit); common != o.base.Commit || common == o.head.Commit {
		return nil, fmt.Errorf("%s does not come before %s; give the older, good commit first", o.base.Name, o.head.Name)
	}
	r, err := openRepository(ctx, git)
	if err != nil {
		return nil, err
	}
	defer r.buildDir.Close()

	s := &search{repository: r, options: o, tried: tried}
	s.result = Bisection{Good: o.base.Commit, Bad: o.head.Commit, Steps: []Step{}}
	if err := s.chooseRegression(ctx); err != nil {
		return nil, err
	}
	return &s.result, s.find(ctx, o.base.Commit, o.head.Commit)
}

// find searches the line from good to bad, confirms the answer, and looks into it if it is a merge.
func (s *search) find(ctx context.Context, good, bad string) error {
	suspects, err := s.narrow(ctx, good, bad)
	if err != nil {
		return err
	}
	if err := s.confirm(ctx, suspects); err != nil {
		return err
	}
	return s.lookIntoMerge(ctx, suspects)
}

// chooseRegression compares the two ends, and narrows the options to the worst regression.
func (s *search) chooseRegression(ctx context.Context) error {
	o := s.options
	o.NoProfile = true
	o.stopAtGross = true
	whole, err := s.compare(ctx, o)
	if err != nil {
		return err
	}
	others := map[verdict.Selector]bool{}
	for _, row := range whole.Report.Failing() {
		if row.Verdict == verdict.Regressed {
			s.result.Regression = cmp.Or(s.result.Regression, row)
			others[row.Selector] = true
		}
	}
	if s.result.Regression == nil {
		return fmt.Errorf("no regression was found between %s and %s, so there is nothing to search for; "+
			"check the commits, or choose a benchmark with --bench and raise --max-time", o.base.Name, o.head.Name)
	}
	s.result.Others = len(others) - 1
	selector := s.result.Regression.Selector
	s.options.Packages = []string{selector.Package}
	s.options.Bench = selector.Bench
	return nil
}

// narrow returns the first bad commit on the line from good to bad, after any skipped ones just before it.
func (s *search) narrow(ctx context.Context, good, bad string) ([]checkout.Commit, error) {
	suspects, err := s.checkout.Line(ctx, good, bad)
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
func (s *search) try(ctx context.Context, good string, commit checkout.Commit) (Outcome, error) {
	o := s.between(good, commit.ID)
	o.NoProfile = true
	threshold := s.stepThreshold()
	o.Rules = s.onlyTheRegression(threshold)

	step := Step{Commit: commit, Outcome: Good}
	var err error
	step.Row, err = s.measure(ctx, o)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		step.Outcome = Skipped
		step.Reason = excerpt(err.Error())
	case step.Row.Verdict == verdict.Regressed,
		step.Row.Verdict == verdict.Inconclusive && step.Row.Worsening() > threshold: // the confirmation will check it
		step.Outcome = Bad
	}
	s.result.Steps = append(s.result.Steps, step)
	s.tried(step)
	return step.Outcome, nil
}

// stepThreshold returns a third of the whole regression. That is quick to tell
// from none, and passes over small changes that came before the large one.
func (s *search) stepThreshold() float64 {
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
func (s *search) onlyTheRegression(threshold float64) []verdict.Rule {
	return []verdict.Rule{{Off: true}, {Unit: s.result.Regression.Unit, Threshold: threshold}}
}

func (s *search) between(base, head string) Options {
	o := s.options
	o.base = revision{Commit: base, Name: base[:8]}
	o.head = revision{Commit: head, Name: head[:8]}
	return o
}

// measure returns the row of the regression that is searched for.
func (s *search) measure(ctx context.Context, o Options) (*verdict.Row, error) {
	result, err := s.compare(ctx, o)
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

// confirm measures across the suspects again, with fresh samples and the user's own threshold.
// The answer so far is replaced, unless it was confirmed and this one is not.
func (s *search) confirm(ctx context.Context, suspects []checkout.Commit) error {
	// The parent is the last good commit, unless the good one was merged in from a branch.
	base := s.options.base.Commit
	if len(suspects[0].Parents) > 0 {
		base = suspects[0].Parents[0]
	}
	o := s.between(base, suspects[len(suspects)-1].ID)
	o.Rules = s.onlyTheRegression(s.result.Regression.Threshold)
	row, err := s.measure(ctx, o)
	if err != nil {
		return fmt.Errorf("confirming %s: %w", o.head.Name, err)
	}
	confirmed := row.Verdict == verdict.Regressed
	if s.result.Confirmed && !confirmed {
		return nil
	}
	s.result.Confirmation = row
	s.result.Confirmed = confirmed
	s.result.Commits = suspects
	return nil
}

// lookIntoMerge goes on along the branch that a bad merge brought in. If that
// branch is good by itself, the merge is to blame, and stays the answer.
func (s *search) lookIntoMerge(ctx context.Context, suspects []checkout.Commit) error {
	parents := suspects[0].Parents
	if !s.result.Confirmed || len(suspects) > 1 || len(parents) != 2 {
		return nil
	}
	fork, _ := s.checkout.MergeBase(ctx, parents[0], parents[1])
	if fork == "" { // unrelated histories
		return ctx.Err()
	}
	branch, err := s.checkout.Line(ctx, fork, parents[1])
	if err != nil || len(branch) == 0 {
		return err
	}
	if outcome, err := s.try(ctx, fork, branch[len(branch)-1]); outcome != Bad {
		return err
	}
	return s.find(ctx, fork, parents[1])
}

// Write shows what was searched for, each step, and the answer.
func (b *Bisection) Write(d *doc.Doc) {
	d.Title(fmt.Sprintf("%.8s..%.8s", b.Good, b.Bad))
	d.Say(b.Regression.WhyItFails(b.Regression.Benchmark))
	if b.Others > 0 {
		d.Say(fmt.Sprintf("That is the worst of %d benchmarks that regressed. --bench chooses another.", b.Others+1))
	}
	b.writeSteps(d)

	last := b.Commits[len(b.Commits)-1]
	if !b.Confirmed {
		d.Say(fmt.Sprintf("The search ended at %.8s, but across it the figure is %s.", last.ID, b.Confirmation.Verdict))
		d.Say("Not confirmed.")
		return
	}
	d.Say("Measured again across the answer alone, " + b.Confirmation.WhyItFails(b.Regression.Benchmark))
	d.Code(b.Confirmation.DescribeCauses()...)
	if b.leavesMuch() {
		d.Say(fmt.Sprintf("That is only a part of the whole. For the rest, search %.8s..%.8s too.", last.ID, b.Bad))
	}
	if len(b.Commits) == 1 {
		d.Say(fmt.Sprintf("Confirmed: the first bad commit is %.12s %s", last.ID, last.Subject))
		return
	}
	d.Say("Confirmed: the first bad commit is one of these, of which only the last can be measured:")
	var lines []string
	for _, commit := range b.Commits {
		lines = append(lines, fmt.Sprintf("%.12s %s", commit.ID, commit.Subject))
	}
	d.Code(lines...)
}

func (b *Bisection) writeSteps(d *doc.Doc) {
	table := doc.NewTable(doc.Name.Columns("commit"), doc.Word.Columns("outcome"), doc.Figure.Columns("change"), doc.Remark.Columns("subject"))
	var skips []string
	for _, step := range b.Steps {
		measured := ""
		if step.Row != nil {
			measured = step.Row.DescribeChange()
		} else {
			skips = append(skips, fmt.Sprintf("%.8s was skipped: %s", step.ID, step.Reason))
		}
		table.Add(step.ID[:8], string(step.Outcome), measured, step.Subject)
	}
	d.Table(table)
	d.Say(skips...)
}

// leavesMuch reports whether the whole regression is clearly larger than the one that was found.
func (b *Bisection) leavesMuch() bool {
	whole := b.Regression
	part := b.Confirmation
	if whole.Low != nil && part.Low != nil && *whole.Low <= *part.High && *part.Low <= *whole.High {
		return false
	}
	return part.Worsening() < whole.Worsening()*2/3 && b.Commits[len(b.Commits)-1].ID != b.Bad
}
