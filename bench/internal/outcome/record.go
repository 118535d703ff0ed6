package outcome

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
	"github.com/flowbench/flowbench/ledger"
)

// A Record is all that is known of one run of a user's program. Its times are on the provider's clock.
type Record struct {
	Scenario *fixtures.Scenario
	// Recordings is nil if the scenario has none.
	Recordings *recording.Set
	Without    string          // the agent that was off, if any
	Workflows  []Workflow      // by arrival
	Calls      []provider.Call // with the uses of tools, in the order of their sending
	Bill       provider.Bill
	Unsent     int64 // calls whose context had ended before they were made

	Background
	Escapes  Escapes
	RealWait time.Duration // for something real, in which virtual time stood still

	// Command is nil for a program in this process.
	Command *Command
}

// Command has what is known only of a program that runs in processes of its own.
type Command struct {
	CPU time.Duration
	// RealTime says why the run was on the real clock, and is "" if it was not.
	RealTime string
	// Paced is the time for which the clock kept to real time, as an allowed connection was open.
	Paced time.Duration
	// Processes counts those that workflows started, and that had not ended when the run did.
	Processes int
	// Files has what a run of an ablation wrote to each in the current folder, by its name.
	Files map[string]string
}

// A Workflow is what became of one arrival.
type Workflow struct {
	Arrived, Ended time.Duration
	FirstOutput    *time.Duration // nil if it marked none
	Value          int64
	Err            error
	// These are a command's. Unvalued says that it printed no value, and Output is the end of what it printed.
	Unvalued bool
	Output   string
	// Printed is all of its standard output, if the run keeps text. What is past the first megabyte is there as a checksum.
	Printed string
}

// Failure says why a workflow failed, and quotes the end of its output.
func (w Workflow) Failure() error {
	if w.Output == "" {
		return w.Err
	}
	return fmt.Errorf("%w; its output ends:\n%s", w.Err, w.Output)
}

func (w Workflow) latency() time.Duration { return w.Ended - w.Arrived }

// Background is the work that a program had left when its run ended.
type Background struct {
	StillCalling bool
	FastTicker   bool // which kept the run from waiting as long as usual for late calls
	Goroutines   int  // that workflows started, and that had not ended
}

// Escapes are a run's dealings with the world outside the simulation.
type Escapes struct {
	// Blocked counts the lookups and connections that were stopped, and Allowed those that were not.
	Blocked, Allowed Connections
	// Children is set if the process had child processes.
	Children bool
	// Unwatched is set where the system does not show all connections and children.
	Unwatched bool
}

// Connections counts the attempts to connect, and describes the first.
type Connections struct {
	Count int
	// Line is the program's, or "" if none was found.
	Address, Line string
}

// Scope says how to read the run's figures.
func (r *Record) Scope() Scope {
	unbilled := func(c provider.Call) bool { return r.lacksPrice(c) || isUnsupported(c) && !c.Rejected && c.Tool == "" }
	incomplete := r.StillCalling || r.Escapes.Blocked.Count > 0 || slices.ContainsFunc(r.Calls, unbilled)
	isValued := !slices.ContainsFunc(r.Workflows, func(w Workflow) bool { return w.Unvalued && w.Err == nil })
	scope := Scope{Valued: isValued, Priced: r.hasPrices(), ByWorkflow: true}
	scope.Certainty = ledger.Certainty{Unknown: true}
	if scope.Priced {
		scope.Certainty = r.Bill.Marks.Certainty().And(ledger.Certainty{LowerBound: incomplete})
	}
	return scope
}

// Figures adds the run up. They follow from the program and the seed, unless the run was in real time.
func (r *Record) Figures() Figures {
	run := fixtures.Ideal{Refused: r.Bill.Refused} // described as the simulator would, so that one function makes all figures
	run.Totals = ledger.Totals{Attempts: r.Bill.Calls, Cost: r.Bill.Cost, Usage: ledger.Usage{Tokens: r.Bill.Tokens}}
	var latencies, firstOutputs []time.Duration
	marked := false
	for _, w := range r.Workflows {
		marked = marked || w.FirstOutput != nil
		if w.Err != nil {
			run.Totals.Failed++
			continue
		}
		run.Totals.Completed++
		run.Totals.Value += w.Value
		run.Totals.Useful += oneIf(w.Value > 0)
		latencies = append(latencies, w.latency())
		// One that marked no output has shown nothing before its end.
		firstOutputs = append(firstOutputs, *cmp.Or(w.FirstOutput, &w.Ended)-w.Arrived)
	}
	run.Latency = latencyOf(len(r.Workflows), latencies)

	f := r.Scope().Figures(run)
	if marked && len(firstOutputs) > 0 {
		f.FirstOutput = max(1, stats.Quantile(firstOutputs, 0.95))
	}
	// A scenario with no price or no time at all gives no such figure, and so none to leave a call out of.
	priced := r.hasPrices()
	timed := r.hasTimes()
	f.Abandoned = r.Unsent
	for _, c := range r.Calls {
		f.Unmodelled += oneIf(isUnsupported(c) || isPartlyCounted(c) || priced && r.lacksPrice(c) || timed && isUntimed(c))
		f.Abandoned += oneIf(c.Abandoned)
		f.Unclosed += oneIf(c.Unclosed)
	}
	return f
}

func latencyOf(workflows int, succeeded []time.Duration) fixtures.Latency {
	l := fixtures.Latency{Workflows: int64(workflows), Succeeded: int64(len(succeeded))}
	if l.Succeeded == 0 {
		return l
	}
	total := 0.0 // a sum of durations could overflow
	for _, d := range succeeded {
		total += float64(d)
	}
	l.Mean = time.Duration(total / float64(l.Succeeded))
	l.P50 = stats.Quantile(succeeded, 0.5)
	l.P95 = stats.Quantile(succeeded, 0.95)
	l.P99 = stats.Quantile(succeeded, 0.99)
	return l
}

// Agents returns the names of those that called the provider, in the order of their first calls.
func (r *Record) Agents() (names []string) {
	for _, c := range r.Calls {
		if c.Agent != "" && isAnswered(c) {
			names = append(names, c.Agent)
		}
	}
	return doc.Distinct(names)
}

// Summary gives the chief figures in the units that people read.
func (r *Record) Summary() string {
	f := r.Figures()
	_, p95, _ := f.Latency.Percentiles()
	return fmt.Sprintf("Simulated: %s, %d failed, p95 %s, %s, cost %s, value %s.",
		doc.Count(len(r.Workflows), "workflow"), f.Failed, p95, doc.Count(f.Attempts, "call"), FormatCost(f.Cost, r.Scope().Certainty),
		doc.Known(r.Scope().Valued, f.Value))
}

// Details returns what the gate and people need to know beside the figures. file is the scenario's.
func (r *Record) Details(file string) samples.Details {
	return samples.Details{Callers: r.callers(), Warnings: r.warnings(), Basis: r.basis(file), Breakdown: r.Breakdown()}
}

// Check returns an error for a run that measured nothing.
func (r *Record) Check() error {
	n, firstErr := r.FirstFailure()
	allFailed := !slices.ContainsFunc(r.Workflows, func(w Workflow) bool { return w.Err == nil })
	switch {
	case r.Escapes.Blocked.Count > 0 && (r.Bill.Calls == 0 || allFailed):
		gap := r.blockedGap()
		err := errors.New("nothing was measured, as " + gap.What + "; " + gap.Fix)
		if r.Command != nil && firstErr != nil {
			return fmt.Errorf("%w\nworkflow %d failed: %w", err, n, firstErr)
		}
		return err
	case r.Bill.Calls == 0 && firstErr != nil:
		return fmt.Errorf("no workflow called the provider; workflow %d failed: %w", n, firstErr)
	case r.Bill.Calls == 0 && r.Command != nil:
		return errors.New("no workflow called the provider; the program must use a provider's usual address, or the one in " +
			"OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL. Its standard input is empty")
	case r.Bill.Calls == 0:
		return errors.New("no workflow called the provider; give the SDK the *http.Client that start gets, in each call of start")
	case allFailed:
		return fmt.Errorf("all %d workflows failed; the first: %w", len(r.Workflows), firstErr)
	}
	unsupported := stats.Filter(r.Calls, isUnsupported)
	if len(unsupported) > 0 && len(stats.Filter(r.Calls, isAnswered)) == 0 {
		return fmt.Errorf("the provider could answer none of the calls; the first: %s", unsupported[0].Problem)
	}
	return nil
}

// workflowAtP95 returns the number of the one whose latency that is, or -1 if none succeeded.
func (r *Record) workflowAtP95() int {
	latency := r.Figures().Latency
	return slices.IndexFunc(r.Workflows, func(w Workflow) bool { return w.Err == nil && w.latency() == latency.P95 })
}

// FirstFailure returns the first workflow that failed and why, or a nil error.
func (r *Record) FirstFailure() (n int, err error) {
	for n, w := range r.Workflows {
		if w.Err != nil {
			return n, w.Failure()
		}
	}
	return 0, nil
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// hasPrices leaves out the scenario's fees, which only tasks pay.
func (r *Record) hasPrices() bool {
	return len(r.Scenario.Rates.Models) > 0 || r.Scenario.Rates.Per1KTokens != 0 || r.Bill.Marks&provider.ListedPrice != 0
}

func (r *Record) hasTimes() bool {
	return r.Recordings != nil || slices.ContainsFunc(slices.Collect(maps.Values(r.Scenario.Models)), fixtures.Model.Timed)
}

func isUnsupported(c provider.Call) bool { return c.Problem != "" }
func isAnswered(c provider.Call) bool    { return c.Tool == "" && !c.Free && c.Status == http.StatusOK }

// isPartlyCounted reports whether a call has a part whose cost is unknown, such as a file.
func isPartlyCounted(c provider.Call) bool {
	return isAnswered(c) && slices.ContainsFunc(c.Marks.List(), func(mark provider.Mark) bool { return mark.LowerBound && !mark.IsShared })
}

func isUntimed(c provider.Call) bool { return isAnswered(c) && c.Untimed }

// lacksPrice reports whether a call was billed at less than it would cost. A model with
// only one of its two prices is far likelier to lack the other than to give that away.
func (r *Record) lacksPrice(c provider.Call) bool {
	rates := r.Scenario.Rates.Models[c.Model]
	return c.Unpriced || isAnswered(c) && (rates.Input == 0) != (rates.Output == 0) && (rates.Input == 0 || c.Usage.OutputTokens > 0)
}
