package findings

import (
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// An Ablation is all that is learnt of a program: the verdicts on its agents, its bill by part, and its findings.
type Ablation struct {
	*outcome.ProgramAblation
	*samples.Breakdown
	*Report
}

// WithVerdicts adds them to the report.
func (r *Report) WithVerdicts(verdicts *outcome.ProgramAblation) *Ablation {
	return &Ablation{verdicts, r.whole.Breakdown(), r}
}

// Write writes the ablation for people.
func (a *Ablation) Write(d *doc.Doc) {
	if len(a.Agents)+len(a.Unfinished) > 0 {
		a.ProgramAblation.Write(d)
	}
	outcome.WriteParts(d, a.Breakdown, a.Certainty)
	a.Report.Write(d)
}

// WritePage leads with the findings, and adds a workflow's timeline and transcript.
func (a *Ablation) WritePage(d *doc.Doc, workflow int, warnings []string) {
	d.Say(a.whole.Summary())
	d.Warn(warnings...)
	story := a.whole.Story(workflow)
	a.Report.Write(d)
	story.WriteTimeline(d)
	outcome.WriteParts(d, a.Breakdown, a.Certainty)
	d.Title("With and without each agent")
	a.ProgramAblation.Write(d)
	story.WriteTranscript(d, "Transcript")
}
