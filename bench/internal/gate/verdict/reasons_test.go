package verdict

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
)

func TestASmallPartThatGrewDoesNotStandAloneForAGreatRise(t *testing.T) {
	side := func(calls, asked int64, outputPrice ledger.Money) *samples.Benchmark {
		part := func(kind provider.PartKind, tokens int64, price ledger.Money) samples.Part {
			return samples.Part{Agent: "a", Part: provider.Part{Kind: kind, Tokens: calls * tokens, Cost: ledger.Money(calls*tokens) * price}}
		}
		return &samples.Benchmark{Details: samples.Details{
			Callers:   []samples.Caller{{Agent: "a", Answered: calls, Input: calls * asked}},
			Breakdown: &samples.Breakdown{Workflows: 1, Parts: []samples.Part{part(provider.UserText, asked, 1000), part(provider.Output, 200, outputPrice)}},
		}}
	}
	reasons := func(now *samples.Benchmark) []reason {
		return Match{Old: side(1, 20, 4000), New: now}.reasons(DefaultThreshold)
	}
	require.Empty(t, reasons(side(2, 20, 4000)), "the agent's own line says that it calls more often")
	for cause, now := range map[string]*samples.Benchmark{"is paid for in 2 calls a workflow, and not 1": side(2, 100, 4000), "is dearer": side(1, 100, 8000)} {
		got := reasons(now)
		require.Len(t, got, 2)
		require.Contains(t, got[0].Text, "the output "+cause)
		require.Contains(t, got[1].Text, "the user's text grew from 20 to 100")
	}
}
