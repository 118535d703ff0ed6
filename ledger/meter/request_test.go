package meter

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

func TestAStatedMostFillsOnlyTheBoundsThatACallLacks(t *testing.T) {
	usage := func(input, output int64) ledger.Usage { return ledger.Usage{InputTokens: input, OutputTokens: output} }
	own, both := usage(1, 2), usage(10, 20)
	for name, c := range map[string]struct {
		stated     ledger.Usage
		call, want ledger.Call
	}{
		"bounded":     {both, ledger.Call{Most: own}, ledger.Call{Most: own}},
		"open input":  {both, ledger.Call{Most: own, OpenInput: true}, ledger.Call{Most: usage(10, 2)}},
		"open output": {both, ledger.Call{Most: own, OpenAnswers: 2}, ledger.Call{Most: usage(1, 20)}},
		"unbounded":   {both, ledger.Call{Most: own, Unbounded: true}, ledger.Call{Most: both}},
		"half stated": {usage(10, 0), ledger.Call{Most: own, Unbounded: true}, ledger.Call{Most: usage(10, 2), Unbounded: true}},
		"negative":    {usage(-1, -1), ledger.Call{Most: own, OpenInput: true}, ledger.Call{Most: own, OpenInput: true}},
	} {
		require.Equal(t, c.want, withStatedMost(WithMost(t.Context(), c.stated), c.call), name)
	}
}
