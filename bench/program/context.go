package program

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

// runKey is the key under which a context holds its run.
type runKey struct{}

// firstOutputKey is the key under which it holds the time of its workflow's first output.
type firstOutputKey struct{}

// FirstOutput marks the moment at which the workflow first shows its user something, such as the
// first word of a stream. Only the first call counts. Outside a workflow it does nothing.
func FirstOutput(ctx context.Context) {
	r, inRun := ctx.Value(runKey{}).(*run)
	first, inWorkflow := ctx.Value(firstOutputKey{}).(*atomic.Pointer[time.Duration])
	if inRun && inWorkflow && first.Load() == nil {
		first.CompareAndSwap(nil, new(time.Since(r.began)))
	}
}

// WithAgent returns a context whose calls are attributed to the agent. It is short for
// [ledger.WithLabel] with [ledger.Agent], which production code can call instead.
func WithAgent(ctx context.Context, agent string) context.Context {
	return ledger.WithLabel(ctx, ledger.Agent, agent)
}

// Off reports whether [Ablate] has turned the agent off for this run. The workflow should then
// do without it. Outside a benchmark no agent is off.
func Off(ctx context.Context, agent string) bool {
	r, inRun := ctx.Value(runKey{}).(*run)
	return inRun && r.isOff(agent)
}

// Tool waits as long as the file's "tools" say that the named one takes. Call it from what
// stands in for a tool or a database.
//
// The input, such as a query, only tells apart the uses that one workflow makes in the same
// instant, so that each gets the same delay in every run. It may be empty.
func Tool(ctx context.Context, name, input string) error {
	r, inRun := ctx.Value(runKey{}).(*run)
	if !inRun {
		return fmt.Errorf("the tool %q is used outside a benchmark's run; pass on the context that the workflow was given", name)
	}
	return r.useTool(ctx, name, input)
}
