package gate

import (
	"context"
	"math"

	"github.com/google/pprof/profile"
)

// recount checks each change of one allocation. go test drops the fraction of allocs/op, so that
// 9.999 against 10 looks like 11%. A profile of every allocation has the fraction.
func (j *job) recount(ctx context.Context, c *comparison) error {
	// With fewer, the allocations of starting a process would be a part of the count.
	const leastIterations, mostIterations = 1_000, 20_000
	for _, row := range c.rows {
		if !row.MayBeRounding() || c.sampler.iterations < leastIterations {
			continue
		}
		iterations := min(c.sampler.iterations, mostIterations)
		profiles, _, err := c.sampler.profile(ctx, iterations, "-test.memprofile=", "-test.memprofilerate=1")
		if err != nil { // the verdict then stands as it is
			return ctx.Err()
		}
		row.Recount(mostDifference(profiles[before].Profile, profiles[after].Profile) / float64(iterations))
	}
	return nil
}

// The runtime packs tiny allocations into blocks of this many bytes, and profiles only the blocks.
const tinyBlock = 16

// mostDifference returns how many more or fewer allocations the new profile may stand for.
func mostDifference(old, current *profile.Profile) float64 {
	oldBlocks, oldOthers := countObjects(old)
	blocks, others := countObjects(current)
	return math.Abs(others-oldOthers) + tinyBlock*math.Abs(blocks-oldBlocks)
}

func countObjects(p *profile.Profile) (tinyBlocks, others float64) {
	for _, sample := range p.Sample {
		objects := float64(sample.Value[0])
		if size := sample.NumLabel["bytes"]; len(size) > 0 && size[0] == tinyBlock {
			tinyBlocks += objects
		} else {
			others += objects
		}
	}
	return tinyBlocks, others
}
