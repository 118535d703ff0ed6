package explore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// The verdicts on an agent.
const (
	Valuable = "valuable" // earns value, and the run earns less without it
	Enabler  = "enabler"  // earns nothing, but the run earns less without it
	NoValue  = "no-value" // the run earns as much without it, or more
	Unvalued = "unvalued" // the scenario does not say
)

// An Ablation is what each agent adds to a scenario.
type Ablation struct {
	// Runner is empty where the figures are the simulator's.
	Runner string     `json:"runner,omitempty"`
	With   Figures    `json:"with"`
	Agents []*Ablated `json:"agents"`
	// Unfinished names the agents that an error or an interruption left without a verdict.
	Unfinished []string `json:"unfinished,omitempty"`
	// Speed is set by ScaleBack.
	Speed float64 `json:"speed,omitempty"`
}

// Ablated is one agent's part. Each delta is the run with it minus the run without.
type Ablated struct {
	Name       string        `json:"name"`
	Verdict    string        `json:"verdict"`
	DeltaValue int64         `json:"delta_value"`
	DeltaCost  ledger.Money  `json:"delta_cost_nanousd"`
	DeltaIdeal time.Duration `json:"delta_ideal_ns"`
	// These three add up to DeltaCost: the price of its own attempts, event fees, and what it
	// makes other tasks and the summary spend.
	DirectCost    ledger.Money `json:"direct_cost_nanousd"`
	DeltaFees     ledger.Money `json:"delta_fees_nanousd"`
	CostElsewhere ledger.Money `json:"cost_elsewhere_nanousd"`
	Without       Figures      `json:"without"`
	// PartlyPriced is set if its own cost is a lower bound.
	PartlyPriced bool `json:"partly_priced,omitempty"`
	// Effect is nil unless the scenario is [fixtures.Scenario.ByWorkflow].
	*Effect
}

// An Effect is what an agent does to the workflows. A delta is nil if one of the two runs lacks the figure.
type Effect struct {
	CriticalShare  float64        `json:"critical_share"`
	DeltaP50       *time.Duration `json:"delta_p50_ns"`
	DeltaP95       *time.Duration `json:"delta_p95_ns"`
	DeltaSucceeded *float64       `json:"delta_succeeded_share"`
}

func (e *Effect) setDeltas(with, without *Latency) {
	if without.Workflows > 0 {
		e.DeltaSucceeded = new(with.SucceededShare() - without.SucceededShare())
	}
	if with.Times != nil && without.Times != nil {
		e.DeltaP50 = new(with.P50 - without.P50)
		e.DeltaP95 = new(with.P95 - without.P95)
	}
}

// Progress is told how many of the runs are done. It is never called by two goroutines at once.
type Progress func(done, total int)

// Ablate takes each agent out in turn. If it has to stop after some agents have their verdicts,
// it returns those together with the error.
func Ablate(ctx context.Context, engine Engine, s *fixtures.Scenario, progress Progress) (*Ablation, error) {
	tally := outcome.NewTally(s)
	whole, err := engine.Run(ctx, s, tally.Add)
	if err != nil {
		return nil, err
	}
	agents := slices.DeleteFunc(tally.Agents(&whole.Plan.Ideal), func(a *outcome.Agent) bool { return a.Summary })
	ablation := &Ablation{With: whole.Figures()}
	if engine.Name() != SimulatorName {
		ablation.Runner = engine.Name()
	}

	runWithout, goroutines := engine.Without(whole.Plan)
	parts := make([]*Ablated, len(agents))
	err = forEach(ctx, len(agents), goroutines, progress, func(ctx context.Context, i int) error {
		without, err := runWithout(ctx, agents[i].Name)
		if err != nil {
			return fmt.Errorf("without %q: %w", agents[i].Name, err)
		}
		parts[i] = judge(agents[i], ablation.With, without)
		return nil
	})
	for i, part := range parts {
		if part == nil {
			ablation.Unfinished = append(ablation.Unfinished, agents[i].Name)
		} else {
			ablation.Agents = append(ablation.Agents, part)
		}
	}
	if err != nil && len(ablation.Agents) == 0 {
		return nil, err
	}
	return ablation, err
}

// forEach calls do for each number below n, on that many goroutines, until the first error.
func forEach(ctx context.Context, n, goroutines int, progress Progress, do func(context.Context, int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		taken   atomic.Int64
		mu      sync.Mutex // guards done, and the calls of progress
		done    int
		workers sync.WaitGroup
	)
	progress(0, n)
	for range goroutines {
		workers.Go(func() {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return
				}
				if err := do(ctx, i); err != nil {
					stop(err)
					return
				}
				mu.Lock()
				done++
				progress(done, n)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

func judge(agent *outcome.Agent, with, without Figures) *Ablated {
	part := &Ablated{
		Name:         agent.Name,
		DeltaValue:   with.Value - without.Value,
		DeltaCost:    with.Cost - without.Cost,
		DeltaIdeal:   with.Ideal - without.Ideal,
		DirectCost:   agent.Cost,
		DeltaFees:    with.Fees - without.Fees,
		Without:      without,
		PartlyPriced: agent.PartlyPriced,
	}
	part.CostElsewhere = part.DeltaCost - part.DirectCost - part.DeltaFees
	if with.Latency != nil {
		part.Effect = &Effect{CriticalShare: agent.CriticalShare}
		part.setDeltas(with.Latency, without.Latency)
	}
	switch {
	case !agent.Valued:
		part.Verdict = Unvalued
	case part.DeltaValue <= 0:
		part.Verdict = NoValue
	case agent.Value == 0:
		part.Verdict = Enabler
	default:
		part.Verdict = Valuable
	}
	return part
}

// ScaleBack puts the latencies of runs at that speed into the scenario's own time.
func (a *Ablation) ScaleBack(speed float64) {
	if a.With.Latency == nil {
		return
	}
	a.Speed = speed
	a.With.Latency.scaleBack(speed)
	for _, part := range a.Agents {
		part.Without.Latency.scaleBack(speed)
		part.setDeltas(a.With.Latency, part.Without.Latency)
	}
}

// Judged returns the agents with that verdict.
func (a *Ablation) Judged(verdict string) []*Ablated {
	return slices.DeleteFunc(slices.Clone(a.Agents), func(part *Ablated) bool { return part.Verdict != verdict })
}
