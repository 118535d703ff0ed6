// Package prices reads published tables of LLM prices as [ledger.Rates].
//
// It reads the tables of LiteLLM (and tokencost), genai-prices, OpenRouter and
// models.dev, and flowbench's own price file. The content tells which it is.
//
// A model is found under its own name, or else without a provider's prefix, or
// else without its date. Nothing else is cut off, so gpt-4o-mini never gets the
// price of gpt-4o. A model that the table does not settle has no price, which a
// ledger counts in [ledger.Totals.Unpriced].
//
// One-hour cache writes, web searches, tiers of service and fees for a request are priced
// where the table has them. A charge that rates cannot hold, or a price that may be another
// provider's, is a [ledger.ModelRates.Doubt], and the bill is then marked as estimated.
// Audio and images are not priced; package meter marks the calls that have them.
package prices

import (
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flowbench/flowbench/ledger"
)

// maxSize is some twenty times the largest published table.
const maxSize = 64 << 20

// ErrUnknownFormat is what [ParsePublic] returns for a file that is none of the
// published tables. It may be flowbench's own.
var ErrUnknownFormat = errors.New("this is no price table of LiteLLM, tokencost, genai-prices, OpenRouter or models.dev")

// Read returns a table's prices as rates. If providers are given, only their
// prices count, and the first that lists a model prices it. With none, a name
// that providers price differently has a price only if the table says whose
// model it is, and that price has a doubt.
//
// A price that changes with the date or the hour is taken when a call is billed: see [Now].
func Read(r io.Reader, providers ...string) (ledger.Rates, error) {
	data, err := readText(r)
	if err != nil {
		return ledger.Rates{}, err
	}
	table, err := parsePublic(data)
	if errors.Is(err, ErrUnknownFormat) {
		table, err = parseOwn(data)
	}
	if err != nil {
		return ledger.Rates{}, err
	}
	if err := table.CheckProviders(providers...); err != nil {
		return ledger.Rates{}, err
	}
	return table.rates(providers), nil
}

// ParsePublic reads a published table, for pricing calls that were made in the
// past or at several providers.
func ParsePublic(r io.Reader) (*Table, error) {
	data, err := readText(r)
	if err != nil {
		return nil, err
	}
	return parsePublic(data)
}

func readText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxSize+1), unicode.BOMOverride(transform.Nop)))
	if len(data) > maxSize {
		return nil, fmt.Errorf("the price table is over the limit of %d MiB; keep only the providers that you use", maxSize>>20)
	}
	return data, err
}
