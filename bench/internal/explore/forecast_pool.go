package explore

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// A job is one use of the simulator for a row.
type job struct {
	row *Row
	do  func(context.Context) error
}

// A pool spreads jobs over the cores, and counts them.
type pool struct {
	total int

	mu       sync.Mutex
	done     int
	progress func(done, total int)
}

// run does the jobs of the rows that run alone one at a time, since each can take hundreds of
// megabytes. It does the others on all cores.
func (p *pool) run(ctx context.Context, jobs []job, runsAlone func(*Row) bool) error {
	var together, alone []job
	isAlone := map[*Row]bool{}
	for _, j := range jobs {
		if _, known := isAlone[j.row]; !known {
			isAlone[j.row] = runsAlone(j.row)
		}
		if isAlone[j.row] {
			alone = append(alone, j)
		} else {
			together = append(together, j)
		}
	}
	if err := p.spread(ctx, together, runtime.GOMAXPROCS(0)); err != nil {
		return err
	}
	return p.spread(ctx, alone, 1)
}

// spread starts the jobs in order, and lets those that have started end. So the error that it
// returns, the earliest job's, is the same for any number of workers.
func (p *pool) spread(ctx context.Context, jobs []job, workers int) error {
	errs := make([]error, len(jobs))
	var taken atomic.Int64
	var failed atomic.Bool
	var group sync.WaitGroup
	for range min(workers, len(jobs)) {
		group.Go(func() {
			for ctx.Err() == nil && !failed.Load() {
				i := int(taken.Add(1)) - 1
				if i >= len(jobs) {
					return
				}
				errs[i] = p.do(ctx, jobs[i])
				if errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	group.Wait()
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}

func (p *pool) do(ctx context.Context, j job) error {
	err := j.do(ctx)
	if err != nil && len(j.row.Varied) > 0 {
		return fmt.Errorf("with %s: %w", Describe(j.row.Varied), err)
	}
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	p.progress(p.done, p.total)
	return nil
}
