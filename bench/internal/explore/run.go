package explore

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A Run is one run, by agent and by task.
type Run struct {
	Runner      string        `json:"runner"`
	Backend     string        `json:"backend,omitempty"`
	Interrupted bool          `json:"interrupted"`
	Wall        time.Duration `json:"wall_ns"`
	Figures
	// IdealLatency is the simulator's, to stand beside Latency.
	IdealLatency *Latency `json:"ideal_latency,omitempty"`
	// Speed is set by ScaleBack.
	Speed float64 `json:"speed,omitempty"`

	Events ledger.Events           `json:"events"`
	Review *flowcore.DecisionStats `json:"review,omitempty"`
	Agents []*outcome.Agent        `json:"agents"`
	Tasks  []Task                  `json:"tasks"` // by ledger ID
	// CriticalPath names the tasks that set the ideal time, first to last.
	CriticalPath []string `json:"critical_path"`
	// By is nil unless RunOnce was given keys.
	By *Split `json:"by,omitempty"`

	Warnings []string `json:"-"`
}

// A Task is a task, or the summary, over all its attempts.
type Task struct {
	Name     string         `json:"name"`
	Agent    string         `json:"agent"`
	Summary  bool           `json:"summary,omitempty"`
	Outcome  ledger.Outcome `json:"outcome"`
	Attempts int            `json:"attempts"`
	Value    int64          `json:"value"`
	Cost     ledger.Money   `json:"cost_nanousd"`
	Critical bool           `json:"critical"`
}

// RunOnce makes one run, and splits it by the keys, if there are any. Check them with [CheckKeys].
// If ctx ends, it may return the run so far together with the error.
func RunOnce(ctx context.Context, engine Engine, s *fixtures.Scenario, by ...string) (*Run, error) {
	var turns turns
	tally := outcome.NewTally(s)
	tasks := []Task{}
	result, err := engine.Run(ctx, s, func(e *ledger.Entry) {
		tally.Add(e)
		if len(by) > 0 {
			turns.add(e)
		}
		for int64(len(tasks)) <= e.ID {
			tasks = append(tasks, Task{})
		}
		tasks[e.ID].add(e)
	})
	if result == nil {
		return nil, err
	}
	if s.Summary != nil {
		tasks[len(result.Plan.Steps)].Summary = true
	}
	run := &Run{
		Runner:       engine.Name(),
		Backend:      result.Backend,
		Interrupted:  err != nil && ctx.Err() != nil,
		Wall:         result.Wall,
		Figures:      result.Figures(),
		Events:       result.Totals.Events,
		Review:       result.Review,
		Agents:       tally.Agents(&result.Plan.Ideal),
		Tasks:        tasks,
		CriticalPath: []string{},
		Warnings:     result.Warnings,
	}
	if len(by) > 0 {
		run.By = newSplit(by, result, turns)
	}
	if s.ByWorkflow() {
		run.IdealLatency = NewLatency(result.Plan.Ideal.Latency)
	}
	for _, id := range result.Plan.Ideal.CriticalPath {
		tasks[id].Critical = true
		run.CriticalPath = append(run.CriticalPath, tasks[id].Name)
	}
	return run, err
}

// ScaleBack puts the latencies of a run at that speed into the scenario's own time.
func (r *Run) ScaleBack(speed float64) {
	if r.Latency == nil {
		return
	}
	r.Speed = speed
	r.Latency.scaleBack(speed)
	r.IdealLatency.scaleBack(speed)
}

// add is given the attempts in order, so that the last one's outcome stays.
func (t *Task) add(e *ledger.Entry) {
	t.Name = e.Task
	t.Agent = e.Agent
	t.Outcome = e.Outcome
	t.Value = e.Value
	t.Cost += e.Cost
	if !e.Unstarted {
		t.Attempts++
	}
}
