package input_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/input"
)

func TestSuggest(t *testing.T) {
	known := []string{"large-2026-01", "small", "smaller"}
	require.Equal(t, `did you mean "small"?`, input.Suggest("Smal", known))
	require.Equal(t, `did you mean "large-2026-01"?`, input.Suggest("large", known))
	require.Equal(t, `use one of "large-2026-01", "small", "smaller"`, input.Suggest("x", known))
}
