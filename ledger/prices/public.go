package prices

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/ledger"
)

// publicFormats are the published tables, each known by a key that only it has.
var publicFormats = []struct {
	name  string
	keys  []string
	parse func(t *Table, data []byte) error
}{
	{"genai-prices", []string{`"input_mtok"`}, parseGenAIPrices},
	{"LiteLLM", []string{`"input_cost_per_token"`}, parseLiteLLM},
	{"OpenRouter", []string{`"pricing"`, `"prompt"`}, parseOpenRouter},
	{"models.dev", []string{`"models"`, `"cost"`}, parseModelsDev},
}

func parsePublic(data []byte) (*Table, error) {
	isMissing := func(key string) bool { return !bytes.Contains(data, []byte(key)) }
	for _, format := range publicFormats {
		if slices.ContainsFunc(format.keys, isMissing) {
			continue
		}
		t := &Table{format: format.name}
		if err := format.parse(t, data); err != nil {
			return nil, fmt.Errorf("this looks like a table of %s, but %s; download it again", format.name, describe(err, data))
		}
		if t.empty() {
			return nil, fmt.Errorf("this looks like a table of %s, but no model in it has token prices; download the whole table", format.name)
		}
		return t, nil
	}
	return nil, errNotPublic
}

// describe words an error of encoding/json for someone who has the file, not our types.
func describe(err error, data []byte) string {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(syntax.Offset, int64(len(data)))], []byte("\n"))
		return fmt.Sprintf("line %d is not valid JSON (%v)", line, syntax)
	}
	if misplaced, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("it has an unexpected %s at %q", misplaced.Value, "."+misplaced.Field)
	}
	return err.Error()
}

// dollars is an amount as a table writes it: a number, or a string with one.
type dollars struct {
	value float64
	given bool
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *dollars) UnmarshalJSON(data []byte) error {
	text := string(bytes.Trim(data, `"`))
	if text == "null" || text == "" {
		return nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%.40q is not a price", text)
	}
	*d = dollars{value, true}
	return nil
}

// These name the unit of the table. They return the price of a million tokens.
func (d dollars) perMillion() price { return d.times(1) }
func (d dollars) perToken() price   { return d.times(1e6) }

// These name the unit of the table too. They return the price of one search or request.
func (d dollars) each() price        { return d.times(1) }
func (d dollars) perThousand() price { return d.times(1e-3) }

func (d dollars) times(factor float64) price {
	return price{rounded(d.value * factor * float64(ledger.Dollar)), d.given}
}

func (p price) times(factor float64) price {
	return price{rounded(float64(p.amount) * factor), p.given}
}

// mostExact is the end of the whole numbers that a float64 holds, and well beyond any real price.
const mostExact = 1 << 53

// rounded takes off the noise of the floats that the tables were written from.
func rounded(nanoDollars float64) ledger.Money {
	if math.Abs(nanoDollars) > mostExact {
		return -1 // as for any other price that cannot be used
	}
	return ledger.Money(math.Round(nanoDollars))
}

// tokens is a bound on a call. It is 0, which means unknown, unless the table has a positive number.
type tokens int64

// UnmarshalJSON implements json.Unmarshaler.
func (t *tokens) UnmarshalJSON(data []byte) error {
	if count, err := strconv.ParseFloat(string(bytes.Trim(data, `"`)), 64); err == nil && count > 0 && count < mostExact {
		*t = tokens(count)
	}
	return nil
}

// An optional is a part of an entry that the tables write in several shapes. One that is not
// a T is left out: the calls that need it are then marked, and the rest of the table is of use.
type optional[T any] struct{ value T }

// UnmarshalJSON implements json.Unmarshaler.
func (o *optional[T]) UnmarshalJSON(data []byte) error {
	var value T
	if json.Unmarshal(data, &value) == nil {
		o.value = value
	}
	return nil
}

// The charges that prices may omit.
const (
	requestFee     = "a fee for each request"
	thinkingPrice  = "a price of its own for thinking"
	citationPrice  = "a price for citations"
	otherCondition = "other prices under some conditions"
)

func notApplied(charge string) string {
	return "the table also has " + charge + ", which is not applied"
}

// differs reports whether an optional price is set, and is not the usual one.
func (d dollars) differs(usual dollars) bool { return d.value > 0 && d.value != usual.value }
