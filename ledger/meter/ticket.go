package meter

import (
	"sync/atomic"

	"github.com/flowbench/flowbench/ledger"
)

// ticketKey finds a ticket in a request's context. Each ledger has its own.
type ticketKey struct{ book *ledger.Ledger }

// A ticket is an open call that a meter offers to any meter further in. Whoever takes
// it must end the call.
//
// The inner meter is the one to bill, since it sees what is really sent. The outer one
// cannot just stand aside: it learns of the other only after it has begun the call. If
// a transport between them retries, the ticket is gone, and the retry is a new call.
type ticket struct {
	end   func(ledger.Reply)
	taken atomic.Bool
}

// take succeeds once.
func (t *ticket) take() bool { return t.taken.CompareAndSwap(false, true) }
