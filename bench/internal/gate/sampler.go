package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// errOldFails reports a benchmark that got through its first run on the old code, but fails in a later one.
var errOldFails = errors.New("the benchmark fails on the old code")

// errFailsOnLoad reports a program that fails under a scenario that is not its own.
var errFailsOnLoad = errors.New("fails under the scenario that both sides must share")

// A sampler runs one benchmark on both sides, and logs each sample.
type sampler struct {
	gate    *gateRun
	suites  [sides]*suite
	ids     [sides]gotool.ID
	entries [sides]*samples.Entry // nil for samples that are not logged

	// These are for a program. Each of its pairs gets a seed of its own.
	seeded bool
	load   string // the file of the scenario that both sides run under, or "" for each its own
	// ownRecordings has each side's own recordings answer the prompts that differ between the sides.
	ownRecordings bool

	// iterations is the same for both sides, so that set-up is spread alike.
	// It is 0 until the first pair.
	iterations int
	// first is what each side's first pairs used, which were free to run on any processors.
	first [sides]usage
	pairs int
}

// usage adds up samples' times.
type usage struct {
	gotool.Usage
	timed time.Duration // the part of the wall time that the benchmark measured
}

// samplePair samples both sides back to back. The random order is what keeps
// the test valid, whatever the machine does meanwhile.
func (sm *sampler) samplePair(ctx context.Context, layout int) (verdict.Pair, error) {
	// Linking comes first, so that it does not come between the two samples.
	for _, suite := range sm.suites {
		if _, err := suite.binary(ctx, layout); err != nil {
			return verdict.Pair{}, err
		}
	}
	if err := sm.calibrate(ctx); err != nil {
		return verdict.Pair{}, err
	}
	sm.gate.watch.Check()

	run := gotool.Run{Benchtime: fmt.Sprintf("%dx", sm.iterations), Processor: sm.processor()}
	order := []side{before, after}
	if rand.IntN(2) == 1 {
		slices.Reverse(order)
	}
	var results [sides]gotool.Result
	for _, s := range order {
		var err error
		results[s], err = sm.run(ctx, s, layout, run)
		if err != nil {
			return verdict.Pair{}, err
		}
	}
	sm.record(results)
	return verdict.Pair{Layout: layout, Old: results[before].Sample, New: results[after].Sample}, nil
}

func (sm *sampler) run(ctx context.Context, s side, layout int, run gotool.Run) (gotool.Result, error) {
	binary, err := sm.suites[s].binary(ctx, layout)
	if err != nil {
		return gotool.Result{}, err
	}
	if sm.seeded {
		seed := fmt.Sprintf("%s=%d", samples.SeedVariable, sm.pairs+1)
		run.Env = append([]string{seed, samples.ReadLoadVariable + "=" + sm.load}, run.Env...)
	}
	if sm.ownRecordings {
		run.Env = append(run.Env, samples.OwnRecordingsVariable+"=1")
	}
	var result gotool.Result
	err = sm.suites[s].version.CopyOnDemand(ctx, func() (err error) {
		result, err = binary.Sample(ctx, sm.ids[s], run)
		return err
	})
	_, failed := errors.AsType[*gotool.FailureError](err)
	switch {
	case failed && sm.load != "":
		return result, fmt.Errorf("%s %w (%s)", sm.suites[s].version.Name, errFailsOnLoad, excerpt(err.Error()))
	// A failure after many good runs is chance, and no reason to forget what they showed.
	case failed && s == before && sm.pairs == 0 && !sm.seeded:
		return result, errOldFails
	}
	if err != nil {
		return result, fmt.Errorf("in %s: %w", sm.suites[s].version.Name, err)
	}
	return result, nil
}

// calibrate finds how many iterations the slower side makes in one sample's time.
func (sm *sampler) calibrate(ctx context.Context) error {
	if sm.iterations > 0 {
		return nil
	}
	if sm.seeded {
		sm.iterations = 1 // more would only repeat it
		return nil
	}
	run := gotool.Run{Benchtime: cmp.Or(sm.gate.flags.Benchtime, sm.gate.Benchtime.String())}
	for _, s := range []side{after, before} {
		result, err := sm.run(ctx, s, 0, run)
		if err != nil {
			return err
		}
		if s == after || result.Sample.Runs < sm.iterations {
			sm.iterations = max(1, result.Sample.Runs)
		}
		if sm.iterations == 1 {
			break
		}
	}
	return nil
}

func (sm *sampler) record(results [sides]gotool.Result) {
	sm.pairs++
	for s, result := range results {
		if sm.entries[s] != nil {
			sm.entries[s].Add(result.Sample)
		}
		if sm.pairs <= verdict.EnoughGroups {
			perOperation, _ := result.Sample.Median(samples.Wall)
			sm.first[s].Wall += result.Usage.Wall
			sm.first[s].CPU += result.Usage.CPU
			sm.first[s].timed += time.Duration(perOperation * float64(result.Sample.Runs))
		}
	}
}

// processor returns one for both samples of a pair, or nil.
//
// On a virtual machine each processor has a speed of its own, which changes from
// second to second, and a pair that shares one is several times as precise. That
// is done only if both sides kept just one processor busy when they could have had more.
func (sm *sampler) processor() *int {
	if sm.pairs < verdict.EnoughGroups || !sm.first[before].serial() || !sm.first[after].serial() {
		return nil
	}
	processors := gotool.Processors()
	if len(processors) < 2 {
		return nil
	}
	return &processors[rand.IntN(len(processors))]
}

func (u usage) serial() bool {
	busy := u.CPU.Seconds() / u.Wall.Seconds()
	mostlyTimed := u.timed > u.Wall/3 // or it would be the set-up that is serial
	return mostlyTimed && 0.7 < busy && busy < 1.1
}
