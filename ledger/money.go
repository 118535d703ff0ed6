package ledger

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"regexp"
	"strings"
)

// Money is an amount in nano-dollars. It marshals to JSON as that integer.
type Money int64

// Amounts to build others from, as in 3 * ledger.Dollar.
const (
	NanoDollar  Money = 1
	MicroDollar       = 1000 * NanoDollar
	Cent              = 10_000 * MicroDollar
	Dollar            = 100 * Cent
)

// The digits and the exponent of a number are bounded, because big.Rat would expand any size of either.
const longestNumber = 100

// decimalSyntax is narrower than what big.Rat reads, which includes 1/3, 0x10 and 1_000.
var decimalSyntax = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?$`)

// ParseDecimal reads a number such as 12, 0.5, .5, 5. or 1.5e-3 exactly, and reports whether text is one.
// A float64 would change counts above 2^53, and fractions such as 0.1.
// It takes no sign, so the number is never negative. The caller may change the result.
func ParseDecimal(text string) (*big.Rat, bool) {
	if len(text) > longestNumber || !decimalSyntax.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// ParseMoney reads dollars such as "0.002", "$0.002" or "2e-3" exactly.
// It refuses what it would have to round.
func ParseMoney(s string) (Money, error) {
	number, sign := cutSigns(s)
	dollars, ok := ParseDecimal(number)
	if !ok {
		return 0, fmt.Errorf("%q is not an amount of dollars; write it like 0.002", s)
	}
	nanos := new(big.Rat).Mul(dollars, big.NewRat(sign*int64(Dollar), 1))
	if !nanos.IsInt() {
		return 0, fmt.Errorf("%q is finer than a nano-dollar; use at most 9 decimals", s)
	}
	if !nanos.Num().IsInt64() {
		return 0, fmt.Errorf("%q is above the largest amount, 9 billion dollars: %w", s, ErrOverflow)
	}
	return Money(nanos.Num().Int64()), nil
}

// cutSigns turns " -$ 1.50" or "$-1.50" into "1.50" and -1.
func cutSigns(s string) (number string, sign int64) {
	number, negative := strings.CutPrefix(strings.TrimSpace(s), "-")
	number = strings.TrimSpace(strings.TrimPrefix(number, "$"))
	if !negative {
		number, negative = strings.CutPrefix(number, "-")
	}
	if negative {
		return number, -1
	}
	return strings.TrimPrefix(number, "+"), 1
}

// String returns the exact amount in dollars, with at least two decimals.
func (m Money) String() string {
	sign := ""
	nanos := uint64(m) // unsigned, so that the lowest amount can be negated too
	if m < 0 {
		sign = "-"
		nanos = -nanos
	}
	dollars := nanos / uint64(Dollar)
	decimals := fmt.Sprintf("%09d", nanos%uint64(Dollar))
	cents := decimals[:2]
	finer := strings.TrimRight(decimals[2:], "0")
	return fmt.Sprintf("%s$%d.%s%s", sign, dollars, cents, finer)
}

// per divides a non-negative amount by n, rounding half up. It reports false
// if there is nothing to divide by.
func (m Money) per(n int64) (Money, bool) {
	if n <= 0 {
		return 0, false
	}
	quotient := m / Money(n)
	remainder := m % Money(n)
	if remainder >= Money(n)-remainder { // twice the remainder could overflow
		quotient++
	}
	return quotient, true
}

// ErrOverflow reports an amount or a count that does not fit in 63 bits.
var ErrOverflow = errors.New("the sum overflows")

// saturated is where an amount or a count stays once it has overflowed, so
// that a bill never wraps around to a small one.
const saturated = math.MaxInt64

// sum returns a plus b, or saturated.
func sum[T ~int64](a, b T) T {
	if b > 0 && a > saturated-b {
		return saturated
	}
	return a + b
}

// times returns the price of count things, or saturated. Neither may be negative.
func times(count int64, price Money) Money {
	hi, lo := bits.Mul64(uint64(count), uint64(price))
	if hi != 0 || lo > saturated {
		return saturated
	}
	return Money(lo)
}
