package route_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/route"
	router "github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

func TestALedgersTableReplaysToItsBill(t *testing.T) {
	entries := []ledger.Entry{
		{Serial: 1, Task: "x", Model: "a, cheap", Outcome: ledger.Completed, Rejected: true},
		{Serial: 2, Task: "x", Model: "b", Outcome: ledger.Completed},
		{Serial: 3, Task: "y", Model: "a, cheap", Outcome: ledger.Completed},
	}
	for i := range entries {
		entries[i].Metered = true
		entries[i].Cost = 123_456_789
	}
	var table strings.Builder
	require.NoError(t, router.WriteOutcomes(&table, entries))
	best := replay(t, table.String(), route.Options{Depth: 2, Floor: 1}).Best
	require.Equal(t, []string{"a, cheap", "b"}, best.Models)
	require.EqualValues(t, 3*123_456_789, best.Cost)
}
