package gate

import (
	"fmt"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

// A BisectionView is a search for a commit that can write itself. Its JSON is the result's.
type BisectionView struct{ *Bisection }

// Write shows what was searched for, each step, and the answer.
func (b BisectionView) Write(p *doc.Doc) {
	p.Title(fmt.Sprintf("%.8s..%.8s", b.Good, b.Bad))
	p.Say(verdict.WhyItFails(b.Regression.Benchmark, b.Regression))
	if b.Others > 0 {
		p.Say(fmt.Sprintf("That is the worst of %d benchmarks that regressed. --bench chooses another.", b.Others+1))
	}
	b.writeSteps(p)

	last := b.Commits[len(b.Commits)-1]
	if !b.Confirmed {
		p.Say(fmt.Sprintf("The search ended at %.8s, but across it the figure is %s.", last.ID, b.Confirmation.Verdict))
		p.Say("Not confirmed.")
		return
	}
	p.Say("Measured again across the answer alone, " + verdict.WhyItFails(b.Regression.Benchmark, b.Confirmation))
	p.Code(verdict.DescribeCauses(b.Confirmation)...)
	if b.leavesMuch() {
		p.Say(fmt.Sprintf("That is only a part of the whole. For the rest, search %.8s..%.8s too.", last.ID, b.Bad))
	}
	if len(b.Commits) == 1 {
		p.Say(fmt.Sprintf("Confirmed: the first bad commit is %.12s %s", last.ID, last.Subject))
		return
	}
	p.Say("Confirmed: the first bad commit is one of these, of which only the last can be measured:")
	var lines []string
	for _, commit := range b.Commits {
		lines = append(lines, fmt.Sprintf("%.12s %s", commit.ID, commit.Subject))
	}
	p.Code(lines...)
}

func (b BisectionView) writeSteps(p *doc.Doc) {
	var rows [][]string
	var skips []string
	for _, step := range b.Steps {
		measured := ""
		if step.Row != nil {
			measured = verdict.DescribeChange(step.Row)
		} else {
			skips = append(skips, fmt.Sprintf("%.8s was skipped: %s", step.ID, step.Reason))
		}
		rows = append(rows, []string{step.ID[:8], string(step.Outcome), measured, step.Subject})
	}
	if len(rows) > 0 {
		table := doc.NewTable(
			doc.Name.Columns("commit"),
			doc.Word.Columns("outcome"),
			doc.Figure.Columns("change"),
			doc.Remark.Columns("subject"),
		)
		table.Rows = rows
		p.Table(table)
	}
	p.Say(skips...)
}

// leavesMuch reports whether the whole regression is clearly larger than the one that was found.
func (b BisectionView) leavesMuch() bool {
	whole := b.Regression
	part := b.Confirmation
	if whole.Low != nil && part.Low != nil && *whole.Low <= *part.High && *part.Low <= *whole.High {
		return false
	}
	return part.Worsening() < whole.Worsening()*2/3 && b.Commits[len(b.Commits)-1].ID != b.Bad
}
