package route

import (
	"context"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A bill adds up the entries of one try or check: its attempt, and the calls that it made.
type bill struct {
	prices ledger.ModelRates
	billed bool // the run has a ledger

	mu  sync.Mutex // a call that was left open can end at any time
	sum billTotal
}

type billTotal struct {
	began            time.Time // zero if it never started
	cost             ledger.Money
	unknown          bool // some usage was not reported, or has no price
	estimated        bool
	calls, openCalls int
}

// watch returns the config with a tracer that fills the bill, around the user's own.
func (b *bill) watch(config flowcore.Config) flowcore.Config {
	b.billed = config.Ledger != nil
	inner := config.Tracer
	config.Tracer = func(ctx context.Context, begun ledger.Entry) (context.Context, func(ledger.Entry, error)) {
		b.begin(&begun)
		var innerEnd func(ledger.Entry, error)
		if inner != nil {
			ctx, innerEnd = inner(ctx, begun)
		}
		return context.WithValue(ctx, billKey{}, b), func(settled ledger.Entry, err error) {
			b.end(&settled)
			if innerEnd != nil {
				innerEnd(settled, err)
			}
		}
	}
	return config
}

func (b *bill) begin(e *ledger.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case e.Call:
		b.sum.calls++
		b.sum.openCalls++
	case !e.Unstarted:
		b.sum.began = time.Now()
	}
}

func (b *bill) end(e *ledger.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Call {
		b.sum.openCalls--
	}
	if e.Unstarted {
		return
	}
	// A meter with a ledger of its own bills the calls, and leaves their attempt as it was.
	if !e.Call && b.sum.calls > 0 && (e.Estimated || !e.Metered) {
		return
	}
	cost := e.Cost
	if e.Unpriced || cost == 0 && !b.billed {
		listed := priceAt(b.prices, e.Usage)
		cost = max(cost, listed)
		hasNoPrice := b.prices == ledger.ModelRates{} || e.Usage.Tokens > 0 // a model has no price for tokens that are not split
		b.sum.unknown = b.sum.unknown || hasNoPrice && (e.Unpriced || e.Usage.TotalTokens() > 0)
	}
	b.sum.cost += cost
	b.sum.unknown = b.sum.unknown || !e.Metered && e.Usage == ledger.Usage{}
	b.sum.estimated = b.sum.estimated || e.Estimated
}

func priceAt(prices ledger.ModelRates, usage ledger.Usage) ledger.Money {
	rates := ledger.Rates{Models: map[string]ledger.ModelRates{"": prices}}
	price, _ := rates.Price("", usage) // the prices are checked, and one that overflows is the largest there is
	return price
}

// billKey is the key under which the context of a try or a check holds its bill.
type billKey struct{}

// addToOuterBill is for a router that works inside another's try or check.
func addToOuterBill[Out any](ctx context.Context, result *Result[Out]) {
	b, isInside := ctx.Value(billKey{}).(*bill)
	if !isInside {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sum.calls++
	b.sum.cost += result.Cost
	b.sum.estimated = b.sum.estimated || result.Inexact
}

func (b *bill) total() billTotal {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := b.sum
	total.unknown = total.unknown || total.openCalls > 0
	return total
}
