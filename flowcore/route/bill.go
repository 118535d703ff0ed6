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
	profile *Profile
	billed  bool // the run has a ledger

	mu  sync.Mutex // a call that was left open can end at any time
	sum billTotal
}

type billTotal struct {
	began               time.Time // zero if it never started
	cost                ledger.Money
	unmetered, unpriced bool
	calls, openCalls    int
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
		return ctx, func(settled ledger.Entry, err error) {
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
		listed := b.profile.price(e.Usage)
		cost = max(cost, listed)
		b.sum.unpriced = b.sum.unpriced || e.Unpriced && listed == 0
	}
	b.sum.cost += cost
	b.sum.unmetered = b.sum.unmetered || !e.Metered && e.Usage == ledger.Usage{}
}

func (b *bill) total() billTotal {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := b.sum
	total.unmetered = total.unmetered || total.openCalls > 0
	return total
}
