package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

func TestACostSaysHowSureItIs(t *testing.T) {
	exact := ledger.Totals{}.Certainty()
	estimated := ledger.Totals{Estimated: 1}.Certainty()
	unpriced := ledger.Totals{Unpriced: 1}.Certainty()
	unmetered := ledger.Totals{Unmetered: 1}.Certainty()
	unknown := ledger.Certainty{Unknown: true}

	require.Equal(t, "$2", exact.Qualify("$2"))
	require.Equal(t, "about $2", exact.And(estimated).Qualify("$2"))
	require.Equal(t, "at least $2", estimated.And(unpriced).Qualify("$2"))
	require.Equal(t, "at least $2", unmetered.Qualify("$2"))
	require.Equal(t, "unknown", unknown.And(unpriced).Qualify("$2"))

	require.True(t, exact.IsExact())
	require.False(t, estimated.IsExact())
	require.True(t, estimated.IsWhole())
	require.False(t, unpriced.IsWhole())
	require.False(t, unknown.IsWhole())
}
