package route_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

func TestATryCostsWhatItsNestedFlowsSpend(t *testing.T) {
	use := func(tokens int64) ledger.Usage { return ledger.Usage{Tokens: tokens} }
	charges := func(j flowcore.Job, n int) (int, error) { j.Charge(use(300)); return n, nil }
	isSilent := func(_ flowcore.Job, n int) (int, error) { return n, nil }
	for name, c := range map[string]struct {
		nested              func(flowcore.Job, int) (int, error)
		unbilled, isInexact bool
		want                ledger.Money
	}{
		"in the router's ledger": {nested: charges, want: 601},
		"with no ledger":         {nested: charges, unbilled: true, isInexact: true, want: 1},
		"that report nothing":    {nested: isSilent, isInexact: true, want: 1},
	} {
		book := ledger.New(ledger.Rates{Per1KTokens: 1000})
		inner := flowcore.Config{Ledger: book}
		if c.unbilled {
			inner.Ledger = nil
		}
		helper := flowcore.New(flowcore.Stage[int, int]{Job: c.nested})
		router, err := route.New(route.Config[int, int]{
			Run: flowcore.Config{Ledger: book},
			Models: []route.Model[int, int]{route.Func(route.Profile{Name: "m"}, func(j flowcore.Job, n int) (int, error) {
				j.Charge(use(1))
				return helper.Do(j.Context(), inner, n)
			})},
			Checker: route.Checker[int, int]{Check: func(j flowcore.Job, _, n int) (bool, error) {
				_, err := helper.Do(j.Context(), inner, n)
				return true, err
			}},
		})
		require.NoError(t, err)
		result, err := router.Do(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, c.want, result.Cost, name)
		require.Equal(t, book.Spent(), result.Cost, name)
		require.Equal(t, c.isInexact, result.Inexact, name)
		require.Equal(t, ledger.Certainty{LowerBound: c.isInexact}, result.Tries[0].Certainty, name)
	}
}
