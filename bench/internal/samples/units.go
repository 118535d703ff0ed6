package samples

import (
	"cmp"
	"math"
	"slices"
)

// The units of flowbench's benchmarks.
const (
	Wall     = "ns/op"
	Overhead = "overhead-ns/op"
	CPU      = "cpu-ns/op"
	Bytes    = "B/op"
	Allocs   = "allocs/op"

	// Scale's own: from a reply being written to its task seeing it.
	LatencyP50 = "p50-ns"
	LatencyP99 = "p99-ns"
	// These have no better=, as they say how far to trust the others.
	ResponderIntake = "responder-intake-p99-ns"
	ResponderLate   = "responder-late-p99-ns"
	ResponderCPU    = "responder-cpu-ns/op"

	Value         = "value/op"
	Cost          = "nanousd/op"
	Events        = "events/op"
	Messages      = "messages/op"
	Tokens        = "tokens/op"
	CostPerUseful = "nanousd/useful"
)

// UnitLines declares them in the Go benchmark format.
const UnitLines = `Unit overhead-ns/op better=lower
Unit cpu-ns/op better=lower
Unit p50-ns better=lower
Unit p99-ns better=lower
Unit value/op assume=exact better=higher
Unit nanousd/op assume=exact better=lower
Unit events/op assume=exact better=lower
Unit messages/op assume=exact better=lower
Unit tokens/op assume=exact better=lower
Unit nanousd/useful assume=exact better=lower
`

// Quantile sorts values in place and returns the one at q, by nearest rank.
// There must be at least one.
func Quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[max(0, int(math.Ceil(q*float64(len(values))))-1)]
}

// Median leaves values as they are. It returns 0 for none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2
}
