package route

import (
	"context"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore/internal/watch"
	"github.com/flowbench/flowbench/ledger"
)

// A bill adds up the entries of one try or check: its attempt, the calls that it made, and
// the runs that it started.
type bill struct {
	prices ledger.ModelRates
	router int64

	mu  sync.Mutex // a call that was left open can end at any time
	sum billTotal
}

type billTotal struct {
	began     time.Time // zero if it never started
	cost      ledger.Money
	unknown   bool // some usage was not reported, or has no price
	estimated bool
	// meteredApart says that a call was billed in another ledger than its attempt.
	meteredApart bool
	parts, open  int // its calls and nested attempts
}

// Owner is for [watch.Watcher].
func (b *bill) Owner() int64 { return b.router }

// Begin is for [watch.Watcher].
func (b *bill) Begin(e watch.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case e.Unstarted:
	case e.Call || e.Nested:
		b.sum.parts++
		b.sum.open++
	default:
		b.sum.began = time.Now()
	}
	if e.Call && e.Parent == 0 {
		b.sum.meteredApart = true
	}
}

// End is for [watch.Watcher].
func (b *bill) End(e watch.Entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e.Unstarted {
		return
	}
	if e.Call || e.Nested {
		b.sum.open--
	}
	isSilent := !e.Metered && e.Usage == ledger.Usage{}
	// A meter with a ledger of its own bills the calls, and leaves their attempt as it was.
	if !e.Call && b.sum.meteredApart && (e.Estimated || !e.Metered) {
		return
	}
	cost := e.Cost
	if e.Unpriced || cost == 0 && !e.Billed {
		prices := b.prices
		if e.Nested { // it may be any model
			prices = ledger.ModelRates{}
		}
		cost = max(cost, priceAt(prices, e.Usage))
		hasNoPrice := prices == ledger.ModelRates{} || e.Usage.Tokens > 0 // a model has no price for tokens that are not split
		b.sum.unknown = b.sum.unknown || hasNoPrice && (e.Unpriced || e.Usage.TotalTokens() > 0)
	}
	b.sum.cost += cost
	b.sum.estimated = b.sum.estimated || e.Estimated || isSilent && e.Nested
	// A job that has left its work to others has nothing to report.
	b.sum.unknown = b.sum.unknown || isSilent && !e.Nested && (e.Call || b.sum.parts == 0)
}

func priceAt(prices ledger.ModelRates, usage ledger.Usage) ledger.Money {
	rates := ledger.Rates{Models: map[string]ledger.ModelRates{"": prices}}
	price, _ := rates.Price("", usage) // the prices are checked, and one that overflows is the largest there is
	return price
}

// addToOuterBill is for a router that works inside another's try or check, and so hides its entries from that.
func addToOuterBill[Out any](ctx context.Context, result *Result[Out]) {
	w := watch.In(ctx)
	if w == nil {
		return
	}
	b, _ := w.Watcher.(*bill)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sum.parts++
	b.sum.cost += result.Cost
	b.sum.estimated = b.sum.estimated || result.Inexact
}

func (b *bill) total() billTotal {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := b.sum
	total.unknown = total.unknown || total.open > 0
	return total
}
