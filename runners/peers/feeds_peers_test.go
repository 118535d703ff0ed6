package peers_test

import (
	"context"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/destel/rill"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"

	"github.com/flowbench/flowbench/runners"
)

func blockingPond(d *runners.Dispatch) (runners.Instance, error) {
	pool := pond.NewPool(d.Limit, pond.WithQueueSize(1))
	return runners.Instance{
		Run:   func(context.Context) error { return submitToPond(pool, d, d.Jobs) },
		Close: func() error { return pool.Stop().Wait() },
	}, nil
}

func submitToPond(pool pond.Pool, d *runners.Dispatch, jobs []int) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, i := range jobs {
		wg.Add(1)
		err := pool.Go(func() {
			d.Job(i)
			wg.Done()
		})
		if err != nil {
			wg.Done()
			return err
		}
	}
	return nil
}

// rillSource sends the jobs one at a time through a queue of that length.
func rillSource(queue int, jobs []int) <-chan rill.Try[int] {
	source := make(chan rill.Try[int], queue)
	go func() {
		defer close(source)
		for _, i := range jobs {
			source <- rill.Try[int]{Value: i}
		}
	}()
	return source
}

func rillSink(stream <-chan rill.Try[int], d *runners.Dispatch) error {
	return rill.ForEach(stream, d.Limit, func(i int) error {
		d.Job(i)
		return nil
	})
}

func rillBehind(queue int, d *runners.Dispatch) error { return rillSink(rillSource(queue, d.Jobs), d) }

// rillPipeline has no queues between its stages, since rill.Buffer would only slow it down.
func rillPipeline(d *runners.Dispatch) error {
	stream := rillSource(d.Limit, d.Jobs)
	for range 2 {
		stream = rill.Map(stream, d.Limit, func(i int) (int, error) { return i, nil })
	}
	return rillSink(stream, d)
}

func channelPipeline(d *runners.Dispatch) error {
	stage := func(in <-chan int, do func(i int, out chan<- int)) <-chan int {
		out := make(chan int, d.Limit)
		var workers sync.WaitGroup
		for range d.Limit {
			workers.Go(func() {
				for i := range in {
					do(i, out)
				}
			})
		}
		go func() {
			workers.Wait()
			close(out)
		}()
		return out
	}
	passOn := func(i int, out chan<- int) { out <- i }
	jobs := make(chan int, d.Limit)
	done := stage(stage(stage(jobs, passOn), passOn), func(i int, _ chan<- int) { d.Job(i) })
	for _, i := range d.Jobs {
		jobs <- i
	}
	close(jobs)
	<-done
	return nil
}

// errgroupService has a group for each request, and a channel as the limit that they share.
func errgroupService(d *runners.Dispatch) error {
	slots := make(chan struct{}, d.Limit)
	return serve(d.Jobs, func(jobs []int) error {
		var g errgroup.Group
		for _, i := range jobs {
			slots <- struct{}{}
			g.Go(func() error {
				d.Job(i)
				<-slots
				return nil
			})
		}
		return g.Wait()
	})
}

func pondService(d *runners.Dispatch) (runners.Instance, error) {
	pool := pond.NewPool(d.Limit)
	return runners.Instance{
		Run: func(context.Context) error {
			return serve(d.Jobs, func(jobs []int) error { return submitToPond(pool, d, jobs) })
		},
		Close: func() error { return pool.Stop().Wait() },
	}, nil
}

func antsService(d *runners.Dispatch) (runners.Instance, error) {
	type call struct {
		job     int
		request *sync.WaitGroup
	}
	pool, err := ants.NewPoolWithFuncGeneric(d.Limit, func(c call) {
		d.Job(c.job)
		c.request.Done()
	})
	if err != nil {
		return runners.Instance{}, err
	}
	request := func(jobs []int) error {
		var wg sync.WaitGroup
		defer wg.Wait()
		for _, i := range jobs {
			wg.Add(1)
			if err := pool.Invoke(call{i, &wg}); err != nil {
				wg.Done()
				return err
			}
		}
		return nil
	}
	return runners.Instance{
		Run:   func(context.Context) error { return serve(d.Jobs, request) },
		Close: func() error { return pool.ReleaseTimeout(time.Minute) },
	}, nil
}
