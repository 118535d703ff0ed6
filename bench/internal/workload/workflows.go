package workload

import (
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/runners"
)

// A workflowTally is kept for a scenario whose figures are by workflow.
type workflowTally struct {
	failed, refused mean
	p50, p95, p99   median // of the runs in which some workflow succeeded
}

func byWorkflow(r *runners.Record) bool { return r.Plan != nil && r.Plan.Scenario.ByWorkflow() }

// add takes in the nth run.
func (w *workflowTally) add(r *runners.Record, n int) {
	latency := r.Plan.LatencyOf(r.Attempts)
	w.failed.add(float64(latency.Workflows-latency.Succeeded), n)
	w.refused.add(float64(r.Refused), n)
	if latency.Succeeded > 0 {
		w.p50.add(latency.P50)
		w.p95.add(latency.P95)
		w.p99.add(latency.P99)
	}
}

func (t *tally) reportWorkflows() {
	w := &t.workflows
	if len(w.p50) > 0 {
		t.reportTime(w.p50.value(), samples.WorkflowP50)
		t.reportTime(w.p95.value(), samples.WorkflowP95)
		t.reportTime(w.p99.value(), samples.WorkflowP99)
	}
	t.report(w.failed, samples.Failed)
	t.report(w.refused, samples.Refused)
}
