package loop

import (
	"sync"

	"github.com/flowbench/flowbench/runners/internal/tracker"
)

type netpollLoop struct{ tracker *tracker.Tracker }

// Netpoll is plain Go: a goroutine for each attempt, parked on the netpoller.
func Netpoll(t *tracker.Tracker) (Loop, error) {
	tracker.UseNetpoller(t)
	return netpollLoop{t}, nil
}

func (l netpollLoop) Run() error {
	var workers sync.WaitGroup
	for {
		attempt := l.tracker.Await()
		if attempt == nil {
			break
		}
		workers.Add(1) // workers.Go would allocate a second closure
		go func() {
			defer workers.Done()
			attempt.Exchange()
		}()
	}
	workers.Wait()
	return nil
}
