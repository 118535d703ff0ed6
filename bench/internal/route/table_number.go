package route

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

var (
	// The lengths are bounded, because big.Rat would expand a number of any size.
	numeral = regexp.MustCompile(`^\+?(\d{1,40}([.,]\d{0,60})?|[.,]\d{1,60})([eE][+-]?\d\d?)?$`)
	// thousands is a number whose comma may be a decimal one, or may not.
	thousands = regexp.MustCompile(`^\+?[1-9]\d{0,2},\d{3}$`)
)

// marks holds the first cells of a file that show which decimal mark it uses.
type marks struct {
	point, comma cell
	settled      bool // by a comma that can only be a decimal one
}

// read returns the number with a decimal point.
func (m *marks) read(c cell, number, example string) (string, error) {
	switch {
	case strings.HasPrefix(number, "-") || strings.HasPrefix(number, "("):
		return "", c.errorf("is %.40q; it cannot be negative, so write 0 or more, or leave it empty if it is not known", c.text)
	case !numeral.MatchString(number):
		return "", c.errorf("is %.40q; write %s, with no thousands separator, or leave it empty if it is not known", c.text, example)
	case strings.Contains(number, ","):
		m.settled = m.settled || !thousands.MatchString(number)
		if m.comma.text == "" {
			m.comma = c
		}
	case strings.Contains(number, ".") && m.point.text == "":
		m.point = c
	}
	return strings.Replace(number, ",", ".", 1), nil
}

// check refuses a file in which a mark could stand between thousands.
func (m *marks) check(separator rune) error {
	const fix = "use one decimal mark in the whole file, and no thousands separator"
	switch {
	case m.comma.text == "":
		return nil
	case m.point.text != "":
		return m.comma.errorf("is %q, which is ambiguous as line %d has %q; %s", m.comma.text, m.point.line, m.point.text, fix)
	case !m.settled && separator != ';':
		return m.comma.errorf("is %q, which is ambiguous; write a decimal point, and no thousands separator", m.comma.text)
	}
	return nil
}

// dollars reads a cost exactly. A program that added floats may have written 0.30000000000000004,
// so what is finer than a nano-dollar is rounded, and counted.
func (r *reader) dollars(c cell) (ledger.Money, error) {
	if c.text == "" {
		return 0, nil
	}
	number, err := r.marks.read(c, strings.TrimSpace(strings.Trim(c.text, "$")), "dollars such as 0.02")
	if err != nil {
		return 0, err
	}
	nanos, _ := new(big.Rat).SetString(number) // it reads all that numeral matches
	nanos.Mul(nanos, big.NewRat(int64(ledger.Dollar), 1))
	if !nanos.IsInt() {
		r.table.Rounded++
		nanos.Add(nanos, big.NewRat(1, 2))
	}
	whole := new(big.Int).Quo(nanos.Num(), nanos.Denom())
	if !whole.IsInt64() {
		return 0, c.errorf("is %.40q, which is over a billion dollars; write it in dollars, not in a smaller unit", c.text)
	}
	return ledger.Money(whole.Int64()), nil
}

func (r *reader) seconds(c cell) (float64, error) {
	if c.text == "" {
		return 0, nil
	}
	number, err := r.marks.read(c, c.text, "a number of seconds such as 1.5")
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(number, 64)
}
