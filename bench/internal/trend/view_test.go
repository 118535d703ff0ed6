package trend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// text returns what trend prints for snapshots with that benchmark output.
func text(t *testing.T, cpu string, outputs ...string) string {
	t.Helper()
	var snapshots []*snapshot.Stored
	for i, output := range outputs {
		set, err := logs.Parse("bench.txt", []byte(output))
		require.NoError(t, err)
		s := &snapshot.Stored{Dir: fmt.Sprint("s", i), Snapshot: snapshot.Snapshot{Samples: set}}
		s.Manifest = snapshot.Manifest{CPU: cpu, GOMAXPROCS: 1}
		snapshots = append(snapshots, s)
	}
	history, err := Of(snapshots, Options{Threshold: 0.03})
	require.NoError(t, err)
	var page doc.Doc
	View{History: history}.Write(&page)
	return page.Text()
}

func TestALongHistoryWithLongNamesFits(t *testing.T) {
	var outputs []string
	for i := range 60 {
		outputs = append(outputs, fmt.Sprintf("BenchmarkX%s 1 %d tokens/op\n", strings.Repeat("長", 70), 1e12+i))
	}
	for line := range strings.Lines(text(t, strings.Repeat("processor ", 20), outputs...)) {
		require.LessOrEqual(t, uniseg.StringWidth(line), doc.Width, line)
	}
}

func TestATinyExactChangeIsNotRoundedToNothing(t *testing.T) {
	out := text(t, "", "BenchmarkX 1 1000000 tokens/op\n", "BenchmarkX 1 1000001 tokens/op\n")
	require.Contains(t, out, "X tokens/op: 1000000 to 1000001 (+1), worse")
	require.Contains(t, out, "A step between s0 and s1")
	require.NotContains(t, out, "bisect", "there are no commits")
}

func TestTimesKeepTheDigitsThatShowAChange(t *testing.T) {
	out := text(t, "", "BenchmarkX 1 11600 ns/op\n", "BenchmarkX 1 12412 ns/op\n")
	require.Regexp(t, `11.6 µs +12.41 µs +\+7.0%`, out)
}

func TestUnclearFiguresAreNeverCountedAsSteady(t *testing.T) {
	var before, after string
	for i := range mostUnclear + 2 {
		before += fmt.Sprintf("BenchmarkX%d 1 100 ns/op\n", i)
		after += fmt.Sprintf("BenchmarkX%d 1 %d ns/op\n", i, 105+i)
	}
	out := text(t, "", before+"BenchmarkGain 1 100 ns/op\n", after+"BenchmarkGain 1 85 ns/op\n")
	require.Contains(t, out, "8 figures in 2 snapshots: 8 unclear.")
	require.Regexp(t, `verdict\nX6 ns/op .* \+11.0% `, out)
	require.Contains(t, out, "Not shown: 3 more unclear figures")
}
