package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/judge/verdict"
	"github.com/flowbench/flowbench/bench/internal/measure/gobench"
	"github.com/flowbench/flowbench/bench/internal/measure/source"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// The benchmark of a user's program is sampled by seeds, and should be judged in seconds.
const (
	// seedingTime is how long it gets more seeds for rows that are merely undecided.
	seedingTime = 4 * time.Second
	mostSeeds   = 256
)

func seedEnv(seed int) []string {
	return []string{fmt.Sprintf("%s=%d", samples.SeedVariable, seed), samples.PairedVariable + "=1"}
}

// hasEnoughSeeds reports whether more pairs are unlikely to change the outcome.
func (o *Options) hasEnoughSeeds(c *comparison) bool {
	seeds := len(c.Pairs)
	hasTime := c.spent < seedingTime
	switch {
	case seeds >= mostSeeds:
		return true
	case o.Fails(c.rows):
		// Only a look can prove that. Quick seeds still sharpen the other rows.
		return slices.Contains(earlyLooks, seeds) && (seeds >= verdict.EnoughLayouts || !hasTime)
	case seeds < verdict.EnoughLayouts || hasTime || o.Strict:
		return false
	}
	return !slices.ContainsFunc(c.rows, (*verdict.Row).Suspect)
}

// programRunsAsItWas reports whether a program's old benchmark is to be used, though there is a blend.
//
// Its workflow may be written in the test files, and its replies follow its prompts, so a blend
// could hide the very change that is to be judged. One is used only to give the old program a new load.
func (s suites) programRunsAsItWas(original *samples.Benchmark, current gobench.Result) bool {
	if original == nil || !original.Program || !current.Sample.Program {
		return false
	}
	sameLoad := original.Hash == current.Sample.Hash
	return sameLoad || !source.SameBenchmark(s.old.tests(), s.current.tests(), functionOf(current.ID.Name))
}
