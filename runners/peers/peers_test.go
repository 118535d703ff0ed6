package peers_test

import (
	"testing"
	"time"

	"github.com/panjf2000/ants/v2"
	"github.com/sourcegraph/conc/iter"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
	"github.com/flowbench/flowbench/runners/peers"
	"github.com/flowbench/flowbench/runners/runnertest"
)

func TestMain(m *testing.M) {
	// Importing ants starts a default pool, whose timers would tick through
	// every runner's samples.
	if err := ants.ReleaseTimeout(time.Minute); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func TestConformance(t *testing.T) {
	for _, r := range peers.All() {
		t.Run(r.Name(), func(t *testing.T) {
			t.Parallel()
			require.Implements(t, new(runners.Dispatcher), r)
			runnertest.Run(t, r)
		})
	}
}

// The names are part of the benchmarks' names, which later releases must keep.
func TestReleasedNamesStay(t *testing.T) {
	names := []string{concIter.Name()}
	for _, r := range peers.All() {
		names = append(names, r.Name())
	}
	require.Subset(t, names, []string{"errgroup", "conc", "conc-iter", "ants", "pond", "rill", "eino"})
}

func everyone() []runners.Runner { return append(runners.All(), peers.All()...) }

func BenchmarkSix(b *testing.B) {
	six, err := fixtures.Builtin("six")
	require.NoError(b, err)
	bench.Run(b, bench.Scenario(six), everyone()...)
}

func BenchmarkExchange(b *testing.B) { bench.Run(b, bench.Exchange(1000), everyone()...) }

func BenchmarkDispatch(b *testing.B) {
	bench.Run(b, bench.Dispatch(10_000, 64), append(everyone(), concIter)...)
}

// concIter is conc's loop over a slice. It has no queue and takes no further
// jobs, so it is no scheduler, but it is the floor that one is measured against.
var concIter = fed{"conc-iter", runOnly(func(d *runners.Dispatch) error {
	iter.Iterator[int]{MaxGoroutines: d.Limit}.ForEach(d.Jobs, func(i *int) { d.Job(*i) })
	return nil
})}
