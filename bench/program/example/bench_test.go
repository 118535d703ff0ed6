package example_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/flowbench/flowbench/bench/program"
	"github.com/flowbench/flowbench/bench/program/example"
)

func BenchmarkService(b *testing.B) {
	program.Benchmark(b, "testdata/service.yaml", start)
}

// BenchmarkAblate runs the service without each of its agents in turn.
func BenchmarkAblate(b *testing.B) {
	program.Benchmark(b, "testdata/service.yaml", start, program.Ablate())
}

// start builds the service as production does, but for the client and the search.
func start(_ context.Context, client *http.Client) program.Workflow {
	service := example.New(example.Config{
		Client:    client,
		OpenAI:    example.Endpoint{URL: "https://openai.invalid/v1", Key: "dummy"},
		Anthropic: example.Endpoint{URL: "https://anthropic.invalid", Key: "dummy"},
		Search: func(ctx context.Context, query string) (string, error) {
			return "Board report, July: churn was 2% in May and 3% in June.", program.Tool(ctx, "search", query)
		},
		Off: program.Off,
	})
	return func(ctx context.Context, n int) (int64, error) {
		findings, err := service.Answer(ctx, fmt.Sprintf("Why do customers leave in region %d?", n))
		return worth(findings), err
	}
}

// worth gives a point for each finding, and none at all if one has no source.
func worth(findings []string) int64 {
	for _, finding := range findings {
		if !strings.Contains(finding, "[") {
			return 0
		}
	}
	return int64(len(findings))
}
