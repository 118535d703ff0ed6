package ledger_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/ledger"
)

func TestParseMoney(t *testing.T) {
	for text, want := range map[string]ledger.Money{
		"0.002": 2_000_000, "$0.002": 2_000_000, "$ 3": 3e9, "2e-3": 2_000_000, ".5": 5e8,
		"0.000000001": 1, "-$1.50": -15e8, "010": 1e10, "9223372036.854775807": math.MaxInt64,
	} {
		got, err := ledger.ParseMoney(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"": "not an amount", "1/2": "not an amount", "0x10": "not an amount", "NaN": "not an amount", "--1": "not an amount",
		"1e999999999": "not an amount", "0.0000000001": "9 decimals", "1e10": "largest",
	} {
		_, err := ledger.ParseMoney(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestMoneyString(t *testing.T) {
	require.Equal(t, "$10.00", (10 * ledger.Dollar).String())
	require.Equal(t, "-$0.019302", ledger.Money(-19302000).String())
	require.Equal(t, "-$9223372036.854775808", ledger.Money(math.MinInt64).String())
}

func FuzzParseMoney(f *testing.F) {
	f.Add("$0.002")
	f.Add("-1e-9")
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := ledger.ParseMoney(text); err == nil {
			again, err := ledger.ParseMoney(m.String())
			require.NoError(t, err)
			require.Equal(t, m, again)
		}
	})
}

func TestCachedTokensAreBilledAtOneRate(t *testing.T) {
	rates := ledger.Rates{Per1KTokens: 2_000_000, Models: map[string]ledger.ModelRates{
		"large": {Input: 3 * ledger.Dollar, Output: 15 * ledger.Dollar, CacheRead: 30 * ledger.Cent, CacheWrite: 4 * ledger.Dollar},
	}}
	for _, c := range []struct {
		model string
		usage ledger.Usage
		want  ledger.Money
	}{
		{"large", ledger.Usage{InputTokens: 4000, OutputTokens: 1000, CacheReadTokens: 1000}, 24_300_000},
		{"large", ledger.Usage{InputTokens: 100, CacheReadTokens: 1000, CacheWriteTokens: 10}, 340_000},
		{"unlisted", ledger.Usage{InputTokens: 400, OutputTokens: 100, CacheReadTokens: 300}, 1_000_000},
	} {
		got, err := rates.Price(c.model, c.usage)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
}

func TestPriceAgreesWithBigArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func() int64 { return rapid.Int64Min(0).Draw(t, "n") >> rapid.IntRange(0, 62).Draw(t, "shift") }
		u := ledger.Usage{Tokens: draw(), Messages: draw(), OutputTokens: draw()}
		output := draw()
		r := ledger.Rates{
			Per1KTokens: ledger.Money(draw()), PerMessage: ledger.Money(draw()), PerAttempt: ledger.Money(draw()),
			Models: map[string]ledger.ModelRates{"m": {Output: ledger.Money(output)}},
		}
		total := big.NewRat(1, 2)
		for _, term := range [][3]int64{
			{1, int64(r.PerAttempt), 1}, {u.Messages, int64(r.PerMessage), 1},
			{u.Tokens, int64(r.Per1KTokens), 1000}, {u.OutputTokens, output, 1e6},
		} {
			total.Add(total, new(big.Rat).Mul(big.NewRat(term[0], 1), big.NewRat(term[1], term[2])))
		}
		want := new(big.Int).Quo(total.Num(), total.Denom())
		got, err := r.Price("m", u)
		if !want.IsInt64() {
			require.ErrorIs(t, err, ledger.ErrOverflow)
			return
		}
		require.NoError(t, err)
		require.EqualValues(t, want.Int64(), got)
	})
}
