package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// The benchmark of a user's program is sampled by seeds, and should be judged in seconds.
const (
	// seedingTime is how long it gets more seeds for rows that are merely undecided.
	seedingTime = 4 * time.Second
	mostSeeds   = 256
)

const programPackage = "github.com/flowbench/flowbench/bench/program"

// programEnv is for a binary that may benchmark a program. Its keys are dummies from the start,
// as a package may read one before any benchmark can replace it.
func (s *suite) programEnv() []string {
	if !slices.ContainsFunc(s.inputs, func(p *gotool.Package) bool { return gotool.PlainPath(p.ImportPath) == programPackage }) {
		return nil
	}
	env := []string{samples.PairedVariable + "=1"}
	for _, name := range samples.KeyVariables() {
		env = append(env, name+"="+samples.DummyKey)
	}
	return env
}

// pairEnv returns what both sides of a program's next pair are told.
func (sm *sampler) pairEnv() []string {
	return []string{fmt.Sprintf("%s=%d", samples.SeedVariable, sm.pairs+1), samples.ReadLoadVariable + "=" + sm.load}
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
func blends(result gotool.Result) bool { return !result.Sample.Program }
