package command

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/bench/internal/outcome"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line can still give another

// BenchmarkStreams reports how many times as fast as real time a program makes 1,500 streamed calls.
func BenchmarkStreams(b *testing.B) {
	if why := (Program{}).WhyRealTime(); why != "" {
		b.Skip(why)
	}
	binary := filepath.Join(b.TempDir(), "streams")
	require.NoError(b, exec.CommandContext(b.Context(), "go", "build", "-o", binary, "./testdata/streams").Run())
	load, err := outcome.ReadLoad("testdata/streams.yaml", false)
	require.NoError(b, err)
	for _, program := range [][]string{{"go", binary}, {"node", "node", "testdata/streams.mjs"}} {
		b.Run("in="+program[0], func(b *testing.B) {
			var virtual float64
			for b.Loop() {
				record, err := Program{Args: program[1:]}.Run(b.Context(), load)
				require.NoError(b, err)
				require.NoError(b, record.Check())
				require.EqualValues(b, 1500, record.Bill.Billed)
				virtual += record.Figures().Latency.P95.Seconds()
			}
			b.ReportMetric(virtual/b.Elapsed().Seconds(), "x-real-time")
		})
	}
}

// BenchmarkAblate reports how many times as long as one run an ablation of ten agents takes.
func BenchmarkAblate(b *testing.B) {
	if why := (Program{}).WhyRealTime(); why != "" {
		b.Skip(why)
	}
	for _, shape := range []string{"chain", "serial", "unread", "mixed"} {
		b.Run("shape="+shape, func(b *testing.B) {
			p := Program{Args: []string{"node", "testdata/ten.mjs", shape}}
			var once, ablating time.Duration
			for b.Loop() {
				load, err := outcome.ReadLoad("testdata/ten.yaml", false)
				require.NoError(b, err)
				began := time.Now()
				_, err = p.Run(b.Context(), load)
				require.NoError(b, err)
				once += time.Since(began)
				began = time.Now()
				_, ablation, err := p.Ablate(b.Context(), load, func(int, int) {})
				require.NoError(b, err)
				ablating += time.Since(began)
				b.ReportMetric(float64(len(ablation.Findings)), "findings")
			}
			b.ReportMetric(ablating.Seconds()/once.Seconds(), "x-one-run")
		})
	}
}

func TestAValueIsReadHoweverTheOutputIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Int64Range(-1e11, 1e11).Draw(t, "value")
		ending := rapid.SampledFrom([]string{"", "\n", "\r\n", "\ndone\n", "\nthe text flowbench-value: 3\n"}).Draw(t, "ending")
		text := fmt.Sprintf("flowbench-value: 1\n%s\nflowbench-value: \x1b[33m%d\x1b[39m%s", strings.Repeat("x", 5000), want, ending)
		out := &output{}
		for text != "" {
			n := min(len(text), rapid.IntRange(1, 3000).Draw(t, "size"))
			fmt.Fprint(standardOutput{out}, text[:n])
			text = text[n:]
		}
		got, isKnown, err := out.value()
		require.NoError(t, err)
		require.True(t, isKnown)
		require.Equal(t, want, got)
		require.LessOrEqual(t, len(out.end()), tailBytes)
	})
}
