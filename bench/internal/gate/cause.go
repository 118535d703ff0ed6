// Package cause compares two profiles of a benchmark, and names the functions that grew.
//
// Each sample is charged to the innermost function of the repository's own code,
// since that is where a maintainer can act: a new call to fmt.Sprintf shows at
// the call, and not in the allocator.
package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

const (
	mostCauses = 3
	// leastShare of the whole growth makes a function worth naming.
	leastShare = 0.1
)

// OfMemory returns the functions whose allocations grew, the largest first. The unit is B/op or allocs/op.
// The profiler misses some of the smallest allocations, so it only shares out the growth that was measured.
func OfMemory(before, after Profile, unit string, measured float64) []verdict.Cause {
	sampleType := "alloc_objects"
	if unit == samples.Bytes {
		sampleType = "alloc_space"
	}
	functions := slices.DeleteFunc(charge([]Profile{before}, []Profile{after}, sampleType, 0), (*function).overhead)
	total := totalGrowth(functions)
	if total <= 0 {
		return nil
	}
	causes := describe(largest(functions, total), unit)
	for _, c := range causes {
		*c.Growth *= measured / total
	}
	return causes
}

// A Slowdown is what CPU profiles say about a benchmark that takes longer.
type Slowdown struct {
	Causes []verdict.Cause // the functions whose CPU time grew, the largest first
	OffCPU bool            // most of the added time is not CPU time: the benchmark waits, or the machine is busy
	Sure   bool            // if false, more profiles would help
}

// OfTime explains a slowdown, which is in ns for one operation. Each side has as many profiles.
func OfTime(before, after []Profile, slowdown float64) Slowdown {
	tick := float64(after[0].Period) * after[0].Scale / float64(len(after))
	functions := charge(before, after, "cpu", tick)
	// The totals are uncertain by a few samples, which is all that a small slowdown amounts to.
	uncertain := 5 * tick
	offCPU := totalGrowth(functions)+uncertain < slowdown/4
	if offCPU {
		// A longer wait by itself adds to the time of Go's scheduler, so only the repository's own code can be a cause.
		functions = slices.DeleteFunc(functions, func(f *function) bool { return f.file == "" })
	}
	whole := totalOf(functions)
	if whole < uncertain {
		return Slowdown{OffCPU: true}
	}
	// On a busy machine, any CPU time is a small part of the wall time. So one that has doubled is still a cause.
	if offCPU && totalGrowth(functions) < whole/2 {
		return Slowdown{OffCPU: true, Sure: true}
	}
	causes, sure := blame(functions, tick)
	return Slowdown{Causes: causes, OffCPU: offCPU, Sure: sure}
}

// blame returns the functions that clearly grew or, if none did, the likeliest one.
func blame(functions []*function, tick float64) (causes []verdict.Cause, sure bool) {
	whole := totalOf(functions)
	total := max(totalGrowth(functions), tick)

	clearlyGrew := slices.DeleteFunc(slices.Clone(functions), func(f *function) bool {
		return f.growth() < 3*f.noise(whole)
	})
	if grown := largest(clearlyGrew, total); len(grown) > 0 {
		return describe(grown, samples.Wall), true
	}

	slices.SortStableFunc(functions, func(a, b *function) int {
		return cmp.Compare(b.likelihood(total, whole), a.likelihood(total, whole))
	})
	guess := functions[0].describe(samples.Wall)
	guess.Growth = nil
	guess.Callee = ""
	const sureOdds = 50
	sure = len(functions) == 1 || functions[0].likelihood(total, whole)-functions[1].likelihood(total, whole) > math.Log(sureOdds)
	return []verdict.Cause{guess}, sure
}

func totalGrowth(functions []*function) (total float64) {
	for _, f := range functions {
		total += f.growth()
	}
	return total
}

func totalOf(functions []*function) (total float64) {
	for _, f := range functions {
		total += f.after
	}
	return total
}

// largest returns those with a large share of the total growth. The repository's own come first.
func largest(functions []*function, total float64) []*function {
	functions = slices.DeleteFunc(functions, func(f *function) bool { return f.growth() <= leastShare*total })
	slices.SortStableFunc(functions, func(a, b *function) int {
		return cmp.Or(cmp.Compare(b.ownership(), a.ownership()), cmp.Compare(b.growth(), a.growth()))
	})
	return functions[:min(len(functions), mostCauses)]
}

func describe(functions []*function, unit string) []verdict.Cause {
	var causes []verdict.Cause
	for _, f := range functions {
		causes = append(causes, f.describe(unit))
	}
	return causes
}

// noise is the standard error of a function's growth, as each of two profiles
// draws its samples at random.
func (f *function) noise(whole float64) float64 {
	share := min(1, max(f.before, f.after)/whole)
	return math.Sqrt(2*share*(1-share)*whole*f.tick) + f.tick
}

// likelihood is the logarithm of the odds that this one function accounts for the
// total growth. Before the samples are looked at, a function is as likely as it
// is large, and far likelier if it is the repository's own, or was edited.
func (f *function) likelihood(total, whole float64) float64 {
	odds := f.after / whole
	if f.file != "" {
		odds *= 10
	}
	if f.edited() || f.editedCaller() != "" {
		odds *= 20
	}
	variance := math.Pow(f.noise(whole), 2)
	return math.Log(odds) + total*(f.growth()-total/2)/variance
}
