package prices

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/flowbench/flowbench/ledger"
)

const ownFormat = "flowbench"

// leastPlausible lies between the dearest real price of one token, $0.0006, and
// the cheapest of a million, $0.005.
const leastPlausible = ledger.Cent / 10

// FromRates returns a table of the models in rates, so that they are found under
// dated and prefixed names too. It refuses prices that look like those of one token.
func FromRates(rates ledger.Rates) (*Table, error) {
	t := &Table{format: ownFormat, base: rates}
	p := t.provider("")
	for _, name := range slices.Sorted(maps.Keys(rates.Models)) {
		base := rates.Models[name]
		if dearest := max(base.Input, base.Output); dearest > 0 && dearest < leastPlausible {
			return nil, fmt.Errorf("the prices of %q look like dollars for one token, but they are taken as dollars for a million; for %v a token write %s",
				name, dearest, strings.TrimPrefix((dearest*1_000_000).String(), "$"))
		}
		l := &listing{name: name, periods: []period{newPeriod(tariff{base, rates.Tiers[name]})}}
		if base.PerRequest > 0 {
			l.omits = requestFee
		}
		p.add(l)
	}
	return t, nil
}

// An ownBlock is a mapping in flowbench's price file. Values stay nodes, so that
// money is read from its text and never through a float.
type ownBlock map[string]yaml.Node

// parseOwn reads a scenario's models block, alone or under "models" and beside "rates".
func parseOwn(data []byte) (*Table, error) {
	var top ownBlock
	if err := yaml.Unmarshal(plainEscapes(data), &top); err != nil {
		return nil, fmt.Errorf("%w, nor flowbench's own: %w", ErrUnknownFormat, err)
	}
	rates := ledger.Rates{Models: map[string]ledger.ModelRates{}, Tiers: map[string][]ledger.Tier{}}
	models := top
	if node, wrapped := top.folded()["models"]; wrapped {
		models = nil
		if err := errors.Join(node.Decode(&models), readOwnRates(top.folded()["rates"], &rates)); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		bs := bands{}
		if err := readOwnBand(models[name], bs); err != nil {
			return nil, fmt.Errorf("the model %q: %w", name, err)
		}
		if t, priced := bs.tariff(); priced {
			rates.Models[name] = t.base
			rates.Tiers[name] = t.tiers
		}
	}
	if len(rates.Models) == 0 {
		return nil, errors.New(`there are no prices; add some, as in "my-model: {input: 3, output: 15}"`)
	}
	return FromRates(rates)
}

// plainEscapes writes JSON again without the escapes that the YAML parser lacks, such as \/.
func plainEscapes(data []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if !json.Valid(data) || decoder.Decode(&value) != nil {
		return data
	}
	plain, _ := json.Marshal(value) // it came from JSON
	return plain
}

var keySeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// folded lets cache_read stand for cacheRead and Cache-Read, and leaves out a key with
// no value, as a scenario does.
func (b ownBlock) folded() ownBlock {
	folded := ownBlock{}
	for key, node := range b {
		if node.Tag != "!!null" {
			folded[keySeparators.Replace(strings.ToLower(key))] = node
		}
	}
	return folded
}

// readOwnBand reads a model's prices with its tiers, or those of one tier.
func readOwnBand(node yaml.Node, bs bands) error {
	var written ownBlock
	if err := node.Decode(&written); err != nil {
		return fmt.Errorf("line %d has no prices; write them as in {input: 3, output: 15}", node.Line)
	}
	fields := written.folded()
	above, err := readOwnThreshold(fields)
	if err != nil {
		return err
	}
	b := bs.above(above)
	if *b != (band{}) {
		return fmt.Errorf("line %d: each tier needs a threshold of its own, as in \"above: 200000\"", node.Line)
	}
	delete(fields, "above")
	delete(fields, "capacity") // it is a scenario's, and no price
	if above > 0 {
		return readOwnPrices(fields, b)
	}

	tiers := fields["tiers"]
	delete(fields, "tiers")
	if err := readOwnPrices(fields, b); err != nil {
		return err
	}
	if *b != (band{}) {
		b.input.given = true // absent means free, as in a scenario
	}
	if tiers.Kind == yaml.MappingNode { // a single tier needs no list
		return readOwnBand(tiers, bs)
	}
	for _, tier := range tiers.Content {
		if err := readOwnBand(*tier, bs); err != nil {
			return err
		}
	}
	return nil
}

var digitSeparators = strings.NewReplacer(",", "", "_", "")

// readOwnThreshold returns 0 for a model's base prices, which have none.
func readOwnThreshold(fields ownBlock) (int64, error) {
	node, isTier := fields["above"]
	if !isTier {
		return 0, nil
	}
	above, err := strconv.ParseInt(digitSeparators.Replace(node.Value), 10, 64)
	if err != nil || above < 1 {
		return 0, fmt.Errorf("line %d: above is %q; write a number of input tokens, such as 200000", node.Line, node.Value)
	}
	return above, nil
}

func readOwnPrices(fields ownBlock, b *band) error {
	prices := map[string]*price{"input": &b.input, "output": &b.output, "cacheread": &b.cacheRead, "cachewrite": &b.cacheWrite}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if prices[key] == nil {
			return fmt.Errorf("line %d: unknown key %q; use input, output, cache_read, cache_write or tiers", fields[key].Line, key)
		}
		amount, err := readOwnMoney(fields[key])
		if err != nil {
			return err
		}
		*prices[key] = price{amount: amount, given: true}
	}
	return nil
}

func readOwnRates(node yaml.Node, r *ledger.Rates) error {
	var fields ownBlock
	if err := node.Decode(&fields); err != nil {
		return err
	}
	rates := map[string]*ledger.Money{
		"per1ktokens": &r.Per1KTokens, "permessage": &r.PerMessage, "perattempt": &r.PerAttempt,
		"push": &r.Push, "pull": &r.Pull, "async": &r.Async, "pop": &r.Pop,
	}
	fields = fields.folded()
	for _, key := range slices.Sorted(maps.Keys(fields)) { // so that of two faults it is always the same that is named
		value := fields[key]
		if rates[key] == nil {
			return fmt.Errorf("line %d: unknown key %q in rates; use per_1k_tokens, per_message, per_attempt, push, pull, async or pop", value.Line, key)
		}
		amount, err := readOwnMoney(value)
		if err != nil {
			return err
		}
		*rates[key] = amount
	}
	return nil
}

func readOwnMoney(node yaml.Node) (ledger.Money, error) {
	var text string
	if err := node.Decode(&text); err != nil {
		return 0, err
	}
	amount, err := ledger.ParseMoney(text)
	if err == nil && amount < 0 {
		err = ledger.ErrNegative
	}
	if err != nil {
		return 0, fmt.Errorf("line %d: %w (a model's prices are dollars for a million tokens, not for one)", node.Line, err)
	}
	return amount, nil
}
