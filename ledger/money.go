package ledger

import (
	"errors"
	"fmt"
	"math/big"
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

// ErrOverflow reports an amount or a count that does not fit in 63 bits.
var ErrOverflow = errors.New("the sum overflows")

// The exponent is kept short because big.Rat would expand any size of it.
var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?$`)

// ParseMoney reads dollars such as "0.002", "$0.002" or "2e-3" exactly.
// It refuses what it would have to round.
func ParseMoney(s string) (Money, error) {
	text := strings.TrimSpace(s)
	sign := ""
	if rest, ok := strings.CutPrefix(text, "-"); ok {
		sign, text = "-", rest
	}
	text = sign + strings.TrimSpace(strings.TrimPrefix(text, "$"))
	if len(text) > 100 || !decimal.MatchString(text) {
		return 0, fmt.Errorf("%q is not an amount of dollars; write it like 0.002", s)
	}
	amount, _ := new(big.Rat).SetString(text)
	amount.Mul(amount, big.NewRat(int64(Dollar), 1))
	if !amount.IsInt() {
		return 0, fmt.Errorf("%q is finer than a nano-dollar; use at most 9 decimals", s)
	}
	if !amount.Num().IsInt64() {
		return 0, fmt.Errorf("%q is above the largest amount, 9 billion dollars: %w", s, ErrOverflow)
	}
	return Money(amount.Num().Int64()), nil
}

// String returns the exact amount in dollars, with at least two decimals.
func (m Money) String() string {
	sign, n := "", uint64(m)
	if m < 0 {
		sign, n = "-", -n
	}
	fraction := fmt.Sprintf("%09d", n%uint64(Dollar))
	return fmt.Sprintf("%s$%d.%s%s", sign, n/uint64(Dollar), fraction[:2], strings.TrimRight(fraction[2:], "0"))
}

// per divides a non-negative amount, rounding half up.
func (m Money) per(n int64) (Money, bool) {
	if n <= 0 {
		return 0, false
	}
	q, r := m/Money(n), m%Money(n)
	if r >= Money(n)-r {
		q++
	}
	return q, true
}
