// Package served shows what "flowbench serve" has answered.
package cli

import (
	"fmt"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A Bill is the provider's. Its JSON is that of GET /bill.
type Bill struct{ provider.Bill }

// Write writes the bill for people.
func (b Bill) Write(p *doc.Doc) {
	cost := outcome.Part(b.Cost, b.Unpriced > 0)
	table := doc.NewTable(
		doc.Figure.Columns("calls", "refused", "tokens", "cost"),
	)
	table.Rows = [][]string{{fmt.Sprint(b.Calls), fmt.Sprint(b.Refused), fmt.Sprint(b.Tokens), cost}}
	p.Table(table)

	notes := []string{outcome.Simulated}
	if b.Unpriced > 0 {
		notes = append(notes, doc.Count(b.Unpriced, "call")+" had no price: give each model input and output in the scenario.")
	}
	if b.Unsupported > 0 {
		notes = append(notes, doc.Count(b.Unsupported, "request")+" got a 4xx for being unsupported or malformed; the reply says why.")
	}
	p.Say(notes...)
}
