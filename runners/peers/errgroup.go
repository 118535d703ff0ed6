package peers

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/flowbench/flowbench/runners"
)

// errgroupRunner starts a goroutine for each attempt or job.
type errgroupRunner struct{}

func (errgroupRunner) Name() string { return "errgroup" }

func (errgroupRunner) Prepare(w *runners.Work) (runners.Instance, error) {
	return exchanges(w, func(attempts iter.Seq[*runners.Attempt]) error {
		var g errgroup.Group
		for a := range attempts {
			g.Go(func() error {
				a.Exchange()
				return nil
			})
		}
		return g.Wait()
	})
}

func (errgroupRunner) PrepareDispatch(d *runners.Dispatch) (runners.Instance, error) {
	return runners.Instance{Run: func(context.Context) error {
		var g errgroup.Group // one must not be used again for other tasks
		g.SetLimit(d.Limit)
		for _, i := range d.Jobs {
			g.Go(func() error {
				d.Job(i)
				return nil
			})
		}
		return g.Wait()
	}}, nil
}
