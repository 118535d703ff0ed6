package ledger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/flowbench/flowbench/ledger"
)

func Example() {
	book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
		"large": {Input: 3 * ledger.Dollar, Output: 15 * ledger.Dollar},
	}})
	call := ledger.Usage{InputTokens: 4000, OutputTokens: 1000}
	for _, e := range []ledger.Entry{
		{Agent: "research", Model: "large", Usage: call, Outcome: ledger.Failed, Retried: true},
		{Agent: "research", Model: "large", Usage: call, Outcome: ledger.Completed, Value: 40},
		{Agent: "thanks", Model: "large", Usage: call, Outcome: ledger.Completed},
	} {
		if _, err := book.Record(e); err != nil {
			log.Fatal(err)
		}
	}
	thanks := book.By(ledger.Agent)["thanks"]
	perUseful, _ := book.Totals().CostPerUseful()
	fmt.Println("thanks cost", thanks.Cost, "and earned", thanks.Value)
	fmt.Println("a useful outcome cost", perUseful)
	// Output:
	// thanks cost $0.027 and earned 0
	// a useful outcome cost $0.081
}

func ExampleLedger_Restore() {
	rates := ledger.Rates{PerAttempt: ledger.Cent}
	book := ledger.NewTotalsOnly(rates, ledger.Tenant)
	_, _ = book.Record(ledger.Entry{Outcome: ledger.Completed})
	saved, _ := json.Marshal(book.Snapshot()) // write this to a file now and then

	var snapshot ledger.Snapshot // after a restart
	book = ledger.NewTotalsOnly(rates, ledger.Tenant)
	if err := errors.Join(json.Unmarshal(saved, &snapshot), book.Restore(snapshot)); err != nil {
		log.Fatal(err)
	}
	ended := book.Rollover() // at the end of the month
	fmt.Println("last month", ended.Totals.Cost, "and this month", book.Spent())
	// Output: last month $0.01 and this month $0.00
}
