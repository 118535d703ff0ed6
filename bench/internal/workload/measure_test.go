package workload

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners"
)

func TestATimeIsNeverZeroAndAnExactFigureStaysExact(t *testing.T) {
	const large = 1<<53 - 1
	tl := newTally(Spec{})
	for range 7 {
		tl.add(&runners.Record{Totals: ledger.Totals{Events: ledger.Events{Push: large}}})
	}
	tl.finish()
	require.Contains(t, tl.Metrics, samples.Metric{Value: 1, Unit: "overhead-ns/op"}, "benchstat would put a 0 in another table")
	require.Contains(t, tl.Metrics, samples.Metric{Value: large, Unit: "events/op"})
}
