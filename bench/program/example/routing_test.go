package example_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/program"
	"github.com/flowbench/flowbench/bench/program/example"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

const routingFile = "testdata/routing.yaml"

// skills are the shares of the tasks that the models solve. They fail on the same ones, the hardest.
var skills = map[string]float64{"small": 0.55, "medium": 0.8, "large": 0.97}

func answerBySkill(r program.Request) (program.Reply, bool) {
	hardness := rand.New(rand.NewPCG(uint64(r.Arrival), 1)).Float64()
	reply := program.Reply{Text: "a patch that fails", OutputTokens: &fixtures.Distribution[int64]{P50: 300, P95: 700}}
	if hardness < skills[r.Model] {
		reply.Text = "a patch that passes"
	}
	return reply, true
}

// BenchmarkRouting sends the same tasks to one model, or through the router from a cold start.
// A task that is not solved is a failed workflow.
func BenchmarkRouting(b *testing.B) {
	for _, policy := range []struct {
		name   string
		models []string
	}{
		{"always-cheap", []string{"small"}},
		{"always-dear", []string{"large"}},
		{"router", []string{"small", "medium", "large"}},
	} {
		b.Run("policy="+policy.name, func(b *testing.B) {
			scenario, err := fixtures.LoadProgram(routingFile)
			require.NoError(b, err)
			program.Benchmark(b, routingFile, func(_ context.Context, client *http.Client) program.Workflow {
				router := newRouter(b, client, ledger.New(scenario.Rates), policy.models)
				return func(ctx context.Context, n int) (int64, error) {
					_, err := router.Do(ctx, patchPrompt(n))
					return 1, err
				}
			}, program.Replies(answerBySkill))
		})
	}
}

func patchPrompt(n int) string {
	return fmt.Sprintf("Fix bug %d.\n%s", n, strings.Repeat("A line of the code in which it is.\n", 200))
}

func newRouter(tb testing.TB, client *http.Client, book *ledger.Ledger, models []string) *route.Router[string, string] {
	tb.Helper()
	metered := connection{client: &http.Client{Transport: meter.Transport(client.Transport, book)}, url: nowhere}
	config := route.Config[string, string]{Floor: 0.95, Run: flowcore.Config{Ledger: book}}
	for _, name := range models {
		profile := route.Profile{Name: name}
		if name == "large" {
			config.Models = append(config.Models, example.AnthropicModel(&metered.anthropic().Messages, profile))
		} else {
			config.Models = append(config.Models, example.OpenAIModel(&metered.openai().Chat.Completions, profile))
		}
	}
	config.Checker.Check = func(j flowcore.Job, _, patch string) (bool, error) {
		return strings.HasSuffix(patch, "passes"), program.Tool(j.Context(), "tests", patch)
	}
	router, err := route.New(config)
	require.NoError(tb, err)
	return router
}
