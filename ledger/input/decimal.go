package input

import (
	"math/big"
	"regexp"
)

// decimalSyntax is narrower than what big.Rat reads, which includes 1/3, 0x10 and 1_000. It bounds
// the digits and the exponent because big.Rat would expand 1e999999 in full.
var decimalSyntax = regexp.MustCompile(`^(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,2})?$`)

// Decimal reads a number such as 12, 0.5, .5, 5. or 1.5e-3, and reports whether text is one.
// A float64 would change counts above 2^53, and fractions such as 0.1.
// It takes no sign, so the number is never negative. The caller may change the result.
func Decimal(text string) (*big.Rat, bool) {
	if !decimalSyntax.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}
