package example_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"

	"github.com/flowbench/flowbench/bench/program"
)

const callsPerWorkflow = 7

const throughputScenario = `
arrivals: {rate: 1/s, count: %d}
models:
  small: {input: 0.40, output: 1.60, first_token: {p50: 400ms, p95: 1500ms}, per_token: 10ms}
replies:
  - {text: Here is the next step., output_tokens: {p50: 100, p95: 300}}
`

// BenchmarkThroughput measures flowbench, not the service: how many streamed calls
// of openai-go it simulates in a real second, and whether that holds in a longer run.
func BenchmarkThroughput(b *testing.B) {
	for _, workflows := range []int{600, 6000} {
		b.Run(fmt.Sprintf("workflows=%d", workflows), func(b *testing.B) {
			file := writeFile(b, fmt.Sprintf(throughputScenario, workflows))
			var calls atomic.Int64
			began := time.Now()
			program.Benchmark(b, file, func(_ context.Context, client *http.Client) program.Workflow {
				sdk := connection{client: client, url: nowhere}.openai()
				return func(ctx context.Context, n int) (int64, error) {
					for step := range callsPerWorkflow {
						if err := streamOne(ctx, sdk, fmt.Sprintf("Take step %d of job %d.", step, n)); err != nil {
							return 0, err
						}
						calls.Add(1)
					}
					return 1, nil
				}
			})
			b.ReportMetric(float64(calls.Load())/time.Since(began).Seconds(), "calls/s")
		})
	}
}

func streamOne(ctx context.Context, sdk *openai.Client, prompt string) error {
	stream := sdk.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{
		Model:         "small",
		Messages:      []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	defer stream.Close()
	var completion openai.ChatCompletionAccumulator
	for stream.Next() {
		completion.AddChunk(stream.Current())
	}
	return stream.Err()
}
