package prices_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/prices"
)

func TestAWellKnownModelIsFoundOnlyUnderItsOwnNames(t *testing.T) {
	for name, want := range map[string]string{
		"gpt-4o-2024-08-06": "gpt-4o", "gpt-4o-2024-05-13": "gpt-4o-2024-05-13", "openai/GPT-5.6": "gpt-5.6-sol",
		"claude-sonnet-4-5@20250929": "claude-sonnet-4-5", "anthropic/claude-haiku-4.5": "claude-haiku-4-5", "models/gemini-2.5-flash": "gemini-2.5-flash",
		"gpt-4o-audio-preview": "", "gpt-5-pro": "", "ft:gpt-4o:me": "", "ollama/gpt-4o": "", "gpt-3.5-turbo-1106": "",
	} {
		known, ok := prices.FindKnown(name)
		require.Equal(t, want, known.Name, name)
		require.Equal(t, want != "", ok)
	}
}

// This catches a slip in a row, such as two columns that have changed places.
func TestEachWellKnownModelsPricesAreInOrder(t *testing.T) {
	for _, known := range prices.AllKnown() {
		base := known.Rates
		found, _ := prices.FindKnown(known.Name)
		require.Equal(t, known, found)
		require.Positive(t, base.Window, known.Name)
		require.True(t, 0 < base.CacheRead && base.CacheRead <= base.Input && base.Input <= base.CacheWrite, known.Name)
		require.Equal(t, known.Dimensions == 0, base.Output > base.Input, known.Name)
		for _, tier := range known.Tiers {
			require.Equal(t, tier.Service == "flex", tier.Input < base.Input, known.Name)
			require.Equal(t, tier.Service == "flex", tier.Output < base.Output, known.Name)
			require.LessOrEqual(t, tier.CacheRead, tier.Input, known.Name)
		}
	}
}
