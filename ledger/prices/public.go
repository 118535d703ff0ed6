package prices

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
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
	for _, format := range publicFormats {
		if !containsAll(data, format.keys) {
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
	return nil, ErrUnknownFormat
}

func containsAll(data []byte, keys []string) bool {
	for _, key := range keys {
		if !bytes.Contains(data, []byte(key)) {
			return false
		}
	}
	return true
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

func (d dollars) perMillion() price { return d.times(1) }
func (d dollars) perToken() price   { return d.times(1e6) }

// times rounds to a nano-dollar for a million tokens, which takes off the noise
// of the floats that the tables were written from. A float64 is exact to that
// well beyond any real price.
func (d dollars) times(factor float64) price {
	const mostExact = 1 << 53
	nano := math.Round(d.value * factor * float64(ledger.Dollar))
	if math.Abs(nano) > mostExact {
		nano = -1 // as for any other price that cannot be used
	}
	return price{ledger.Money(nano), d.given}
}

// What a listing may omit.
const (
	requestFee    = "a fee for each request"
	thinkingPrice = "a price of its own for thinking"
)

// differs reports whether an optional price is set, and is not the usual one.
func (d dollars) differs(usual dollars) bool { return d.value > 0 && d.value != usual.value }
