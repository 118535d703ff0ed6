package example_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/program/example"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

// A trial is the service on the benchmarks' provider, with no wrong answers but those of the test.
type trial struct {
	example.Config
	provider *provider.Provider
	book     *ledger.Ledger
}

// newTrial has each agent in replies always say the same.
func newTrial(t *testing.T, replies map[string]fixtures.Reply) *trial {
	scenario, err := fixtures.LoadProgram("testdata/service.yaml")
	require.NoError(t, err)
	delete(scenario.Models, "gpt-4.1-mini") // its speed, limits and faults; its prices stay
	p, err := provider.New(scenario, provider.Options{Reply: func(r provider.Request) (fixtures.Reply, bool) {
		reply, ok := replies[r.Agent]
		return reply, ok
	}})
	require.NoError(t, err)
	book := ledger.New(scenario.Rates)
	return &trial{provider: p, book: book, Config: example.Config{
		Client:    &http.Client{Transport: meter.Transport(p, book)},
		OpenAI:    example.Endpoint{URL: nowhere + "/v1", Key: "dummy"},
		Anthropic: example.Endpoint{URL: nowhere, Key: "dummy"},
		Search:    func(context.Context, string) (string, error) { return "A passage.", nil },
	}}
}

func (tr *trial) answer(t *testing.T) ([]string, error) {
	return example.New(tr.Config).Answer(t.Context(), "Why?")
}

func (tr *trial) callsByAgent() map[string]int64 {
	calls := map[string]int64{}
	for agent, totals := range tr.book.By(ledger.Agent) {
		calls[agent] = totals.Calls
	}
	return calls
}

func TestTheServiceAnswersWithoutAnyOneAgent(t *testing.T) {
	for off, want := range map[string]struct {
		findings int
		calls    map[string]int64
	}{
		"none":    {3, map[string]int64{"planner": 1, "worker": 6, "judge": 3, "thanks": 1}},
		"planner": {1, map[string]int64{"worker": 2, "judge": 1, "thanks": 1}},
		"worker":  {0, map[string]int64{"planner": 1, "thanks": 1}},
		"judge":   {3, map[string]int64{"planner": 1, "worker": 6, "thanks": 1}},
		"thanks":  {3, map[string]int64{"planner": 1, "worker": 6, "judge": 3}},
	} {
		synctest.Test(t, func(t *testing.T) {
			tr := newTrial(t, nil)
			tr.Off = func(_ context.Context, agent string) bool { return agent == off }
			findings, err := tr.answer(t)
			require.NoError(t, err, off)
			require.Len(t, findings, want.findings, off)
			require.Equal(t, want.calls, tr.callsByAgent(), off)
			requireEqualBills(t, tr.provider, tr.book)
		})
	}
}

func TestTheJudgeDropsGuessesAndReadsItsRubricFromTheCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(t, map[string]fixtures.Reply{"worker": {Text: "I would guess so."}})
		for range 2 {
			findings, err := tr.answer(t)
			require.NoError(t, err)
			require.Empty(t, findings)
		}
		require.Greater(t, tr.book.By(ledger.Agent)["judge"].Usage.CacheReadTokens, int64(3*1024))
	})
}

func TestAWorkerThatNeverReportsIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(t, map[string]fixtures.Reply{"worker": {ToolCall: &fixtures.ToolCall{Name: "browse"}}})
		_, err := tr.answer(t)
		require.EqualError(t, err, "worker: no finding after 4 turns")
	})
}

func TestASearchThatFailsFailsTheAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(t, nil)
		tr.Search = func(context.Context, string) (string, error) { return "", errors.New("the index is down") }
		_, err := tr.answer(t)
		require.EqualError(t, err, "worker: search: the index is down")
	})
}

func TestTheEnvironmentDoesNotMatter(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "://not a URL")
	t.Setenv("ANTHROPIC_BASE_URL", "://not a URL")
	t.Setenv("ANTHROPIC_CONFIG_DIR", t.TempDir())
	t.Setenv("ANTHROPIC_PROFILE", "missing")
	synctest.Test(t, func(t *testing.T) {
		findings, err := newTrial(t, nil).answer(t)
		require.NoError(t, err)
		require.Len(t, findings, 3)
	})
}
