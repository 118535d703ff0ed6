// Package peers has other Go libraries as flowbench runners. It is a module of
// its own, so that flowbench's users do not depend on them.
//
// Each is written as its documentation advises, through public API alone, with
// any pool that can be kept built outside the timer. All wait on Go's netpoller.
// To add a library, give it a file and list it in [All].
package peers

import (
	"context"
	"iter"

	"github.com/flowbench/flowbench/runners"
)

// All returns the peers. Each is also a [runners.Dispatcher].
func All() []runners.Runner {
	return []runners.Runner{errgroupRunner{}, concRunner{}, antsRunner{}, pondRunner{}, rillRunner{}, einoRunner{}}
}

// exchanges is the instance of a library with nothing to keep between runs.
// The tracker already holds the attempts to the limit.
func exchanges(w *runners.Work, run func(attempts iter.Seq[*runners.Attempt]) error) (runners.Instance, error) {
	t, err := w.PoolTracker()
	if err != nil {
		return runners.Instance{}, err
	}
	return runners.Instance{Run: func(context.Context) error { return run(t.Attempts()) }}, nil
}
