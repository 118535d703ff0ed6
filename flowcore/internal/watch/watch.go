// Package watch lets the router see every entry that is billed under a context, those of nested runs too.
package watch

import (
	"context"

	"github.com/flowbench/flowbench/ledger"
)

// An Entry is a ledger's entry as one run has it.
type Entry struct {
	*ledger.Entry
	// Nested says that its run was started by a job that is watched too.
	Nested bool
	// Billed says that its run has a ledger. If not, an attempt's Cost is 0.
	Billed bool
}

// A Watcher is told of each entry as it begins, and as it is settled. Runs call it at the same time.
type Watcher interface {
	Begin(Entry)
	End(Entry)
	// Owner is the same for all watchers of one router, and differs between routers.
	Owner() int64
}

// A Watch is a watcher, and the job from which it was set, or nil.
type Watch struct {
	Watcher
	From ledger.Sponsor
}

type key struct{}

// With returns a context whose runs tell w of their entries, in place of any watcher that ctx has.
func With(ctx context.Context, w Watcher) context.Context {
	from, _ := ctx.Value(ledger.SponsorKey{}).(ledger.Sponsor)
	return context.WithValue(ctx, key{}, &Watch{Watcher: w, From: from})
}

// In returns what watches ctx, or nil.
func In(ctx context.Context) *Watch {
	w, _ := ctx.Value(key{}).(*Watch)
	return w
}
