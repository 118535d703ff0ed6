package otelflow

import (
	"context"
	"errors"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A run need not have a ledger, and its entries then lack what settling does to them.
// These functions give the same answers either way.

// isBilled tells a cost of 0 from one that nothing has worked out.
func isBilled(e *ledger.Entry) bool { return e.Serial != 0 }

func isMetered(e *ledger.Entry) bool { return e.Metered || e.Usage != ledger.Usage{} }

// usageOf has no negative count.
func usageOf(e *ledger.Entry) ledger.Usage { return e.Usage.Max(ledger.Usage{}) }

// hasSplitTokens reports whether the input and the output are known, even as 0.
// They are not where all that was charged is messages or tokens that are not split.
func hasSplitTokens(e *ledger.Entry) bool {
	if e.Usage == (ledger.Usage{}) {
		return e.Metered
	}
	return e.Usage.InputTokens > 0 || e.Usage.OutputTokens > 0
}

func earned(e *ledger.Entry) int64 {
	if e.Outcome != ledger.Completed || e.Rejected {
		return 0
	}
	return max(0, e.Value)
}

// errorType returns one of a few fixed words, or "" if the entry completed. The error's
// own text is never reported, since a provider's may quote the prompt.
func errorType(e *ledger.Entry, err error) string {
	switch {
	case e.Outcome == ledger.Completed:
		return ""
	case e.Refused:
		return "refused"
	case errors.As(err, new(*flowcore.PanicError)):
		return "panic"
	case errors.Is(err, flowcore.ErrBudget):
		return "budget"
	case errors.Is(err, ledger.ErrCap):
		return "cap"
	case errors.Is(err, flowcore.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case e.Outcome == ledger.Cancelled:
		return "cancelled"
	}
	return other
}
