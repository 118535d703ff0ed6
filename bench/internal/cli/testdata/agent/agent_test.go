package agent

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/flowbench/flowbench/bench/program"
)

func BenchmarkAgent(b *testing.B) {
	if strings.Contains(key, "real") {
		b.Fatal("the program has the real key")
	}
	program.Benchmark(b, "load.yaml", func(_ context.Context, client *http.Client) program.Workflow {
		return func(ctx context.Context, n int) (int64, error) { return 1, Answer(ctx, client, n) }
	})
}
