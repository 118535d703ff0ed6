//go:build unix

package flowcore_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// BenchmarkMemory pushes packets one by one through three bounded stages. The
// peak is the process's, so each benchmark needs its own: use make memory.
func BenchmarkMemory(b *testing.B) {
	stage := flowcore.New(Stage{Strategy: limit(16), Queue: 256, Job: func(j Job, n int) (int, error) {
		j.Charge(ledger.Usage{Tokens: 1})
		return n + 1, nil
	}})
	flow := flowcore.Then(stage, flowcore.Then(stage, stage))
	polled, err := flowcore.NewPollDriver(nil)
	require.NoError(b, err)
	defer polled.Close()

	for _, packets := range []int{1_000_000, 10_000_000} {
		for i, driver := range []flowcore.Driver{flowcore.Goroutines{}, polled} {
			b.Run(fmt.Sprintf("packets=%d/runner=%s", packets, []string{"flow-go", "flow-poll"}[i]), func(b *testing.B) {
				for b.Loop() {
					book := ledger.NewTotalsOnly(ledger.Rates{Per1KTokens: ledger.Cent})
					run := flow.Start(b.Context(), flowcore.Config{Driver: driver, Ledger: book}, nil)
					for n := range packets {
						if _, err := run.Push(b.Context(), n); err != nil {
							b.Fatal(err)
						}
					}
					require.NoError(b, run.Await())
					require.EqualValues(b, 3*packets, book.Totals().Usage.Tokens)
				}
				var usage unix.Rusage
				require.NoError(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
				if runtime.GOOS != "darwin" {
					usage.Maxrss *= 1024
				}
				b.ReportMetric(float64(usage.Maxrss), "peak-rss-B")
			})
		}
	}
}
