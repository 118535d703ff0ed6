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

// mostDifference returns how many more or fewer allocations the new profile may stand for.
func mostDifference(old, current *profile.Profile) float64 {
	// The runtime packs tiny allocations into blocks of this many bytes, and profiles only the blocks.
	const tinyBlock = 16
	var blocks, others float64
	for sign, p := range map[float64]*profile.Profile{-1: old, 1: current} {
		for _, sample := range p.Sample {
			objects := sign * float64(sample.Value[0])
			if size := sample.NumLabel["bytes"]; len(size) > 0 && size[0] == tinyBlock {
				blocks += objects
			} else {
				others += objects
			}
		}
	}
	return math.Abs(others) + tinyBlock*math.Abs(blocks)
}
