package runners

import (
	"context"
	"sync"
)

// netpoll is plain Go: a goroutine for each attempt, parked on the netpoller.
type netpoll struct{}

func (netpoll) Name() string { return "netpoll" }

func (netpoll) Prepare(w *Work) (Instance, error) {
	t, err := w.PoolTracker()
	if err != nil {
		return Instance{}, err
	}
	return Instance{Run: func(context.Context) error {
		var wg sync.WaitGroup
		for a := range t.Attempts() {
			wg.Add(1) // wg.Go would allocate a second closure
			go func() {
				defer wg.Done()
				a.Exchange()
			}()
		}
		wg.Wait()
		return nil
	}}, nil
}
