package ledger_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
)

func TestParseMoney(t *testing.T) {
	for text, want := range map[string]ledger.Money{
		"0.002":                2_000_000,
		"$0.002":               2_000_000,
		"$ 3":                  3e9,
		"$-1.50":               -15e8,
		"$+2":                  2e9,
		"+2":                   2e9,
		"2e-3":                 2_000_000,
		".5":                   5e8,
		"0.000000001":          1,
		"-$1.50":               -15e8,
		"010":                  1e10,
		"9223372036.854775807": math.MaxInt64,
	} {
		got, err := ledger.ParseMoney(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"":             "not an amount",
		"1/2":          "not an amount",
		"0x10":         "not an amount",
		"NaN":          "not an amount",
		"-+1":          "not an amount",
		"+-1":          "not an amount",
		"--1":          "not an amount",
		"1e999999999":  "not an amount",
		"0.0000000001": "9 decimals",
		"1e10":         "largest",
	} {
		_, err := ledger.ParseMoney(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestAnAmountMayHaveAHundredCharacters(t *testing.T) {
	got, err := ledger.ParseMoney("1." + strings.Repeat("0", 98))
	require.NoError(t, err)
	require.Equal(t, ledger.Dollar, got)
	_, err = ledger.ParseMoney("1." + strings.Repeat("0", 99))
	require.ErrorContains(t, err, "not an amount")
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

func TestParseDecimalIsExact(t *testing.T) {
	for text, want := range map[string]string{
		"0":                    "0",
		"010":                  "10",
		"0.1":                  "1/10",
		".5":                   "1/2",
		"5.":                   "5",
		"1.5e-3":               "3/2000",
		"1.5E+3":               "1500",
		"9007199254740993":     "9007199254740993",
		"1758000000.123456789": "1758000000123456789/1000000000",
	} {
		n, ok := ledger.ParseDecimal(text)
		require.True(t, ok, text)
		require.Equal(t, want, n.RatString(), text)
	}
}

func TestParseDecimalRefusesAllElse(t *testing.T) {
	for _, text := range []string{
		"", ".", "e3", "1e", "-1", "+1", " 1", "1\n", "1/3", "0x10", "1_000", "1,000", "1.2.3", "NaN", "Inf",
		"1e100", strings.Repeat("9", 101), "." + strings.Repeat("9", 100),
	} {
		n, ok := ledger.ParseDecimal(text)
		require.False(t, ok, text)
		require.Nil(t, n, text)
	}
}
