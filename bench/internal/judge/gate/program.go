package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/judge/verdict"
	"github.com/flowbench/flowbench/bench/internal/measure/gobench"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// The benchmark of a user's program is sampled by seeds, and should be judged in seconds.
const (
	// seedingTime is how long it gets more seeds for rows that are merely undecided.
	seedingTime = 4 * time.Second
	mostSeeds   = 256
)

// programEnv returns what one side of a program's next pair is told.
func (sm *sampler) programEnv(s side) []string {
	env := []string{fmt.Sprintf("%s=%d", samples.SeedVariable, sm.pairs+1), samples.PairedVariable + "=1"}
	if s == before && sm.newLoad != "" {
		env = append(env, samples.ReadLoadVariable+"="+sm.newLoad)
	}
	return env
}

// fetchNewLoad has the new side write its load, for the old side to run under.
func (sm *sampler) fetchNewLoad(ctx context.Context) error {
	path := sm.suites[after].version.Scratch("yaml")
	_, err := sm.run(ctx, after, 0, gobench.Run{Benchtime: "1x", Env: []string{samples.WriteLoadVariable + "=" + path}})
	sm.newLoad = path
	return err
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

// blends reports whether a benchmark may be run on the old code. That of a program may not: its workflow
// can be in the test files, and its replies follow its prompts, so a blend could hide the very change.
func blends(result gobench.Result) bool { return !result.Sample.Program }
