// Package served shows what "flowbench serve" has answered.
package served

import (
	"fmt"

	"github.com/flowbench/flowbench/bench/internal/show/table"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A Bill is the provider's. Its JSON is that of GET /bill.
type Bill struct{ provider.Bill }

// Write writes the bill for people.
func (b Bill) Write(p *table.Page) {
	cost := table.Part(b.Cost, b.Unpriced > 0)
	p.Table(">calls|>refused|>tokens|>cost", [][]string{{fmt.Sprint(b.Calls), fmt.Sprint(b.Refused), fmt.Sprint(b.Tokens), cost}})

	notes := []string{table.Simulated}
	if b.Unpriced > 0 {
		notes = append(notes, table.Count(b.Unpriced, "call")+" had no price: give each model input and output in the scenario.")
	}
	if b.Unsupported > 0 {
		notes = append(notes, table.Count(b.Unsupported, "request")+" got a 4xx for being unsupported or malformed; the reply says why.")
	}
	p.Wrap(notes...)
}
