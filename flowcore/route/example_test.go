package route_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

// squarer returns a model that can square numbers only up to a limit.
func squarer(name string, price ledger.Money, limit int) route.Model[int, int] {
	profile := route.Profile{Name: name, Prices: ledger.ModelRates{Output: price}}
	return route.Func(profile, func(j flowcore.Job, n int) (int, error) {
		j.Charge(ledger.Usage{OutputTokens: 1000})
		return min(n, limit) * n, nil
	})
}

func Example() {
	router, err := route.New(route.Config[int, int]{
		Models:  []route.Model[int, int]{squarer("small", ledger.Dollar, 7), squarer("large", 15*ledger.Dollar, 10)},
		Checker: route.Checker[int, int]{Check: func(_ flowcore.Job, n, square int) (bool, error) { return square == n*n, nil }},
		Floor:   1,
	})
	if err != nil {
		log.Fatal(err)
	}
	var result route.Result[int]
	for i := range 500 {
		result, _ = router.Do(context.Background(), 1+i%10)
	}
	fmt.Print(result.Explain())
	// Output:
	// 1. small: turned down, for $0.001
	//    small: 70% at $0.001, drawn as $0.0015 for a success (n=200)
	//    large: 100% at $0.015, drawn as $0.0135 for a success (n=1)
	// 2. large: accepted, for $0.015
	//    large: 100% at $0.015, drawn as $0.0153 for a success (n=137)
}
