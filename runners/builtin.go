package runners

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/runners/internal/flow"
	"github.com/flowbench/flowbench/runners/internal/loop"
	"github.com/flowbench/flowbench/runners/internal/tracker"
)

// builtin is the list that the commands, the benchmarks and the tests read. It holds pointers,
// so that runners can be compared and be keys of a map.
var builtin = []Runner{
	&serialRunner{loopRunner{"sequential", loop.Sequential}},
	&loopRunner{"select", loop.Select},
	&loopRunner{"poll", loop.Poll},
	&loopRunner{"epoll", loop.Epoll},
	&loopRunner{"uring", loop.Uring},
	&loopRunner{"netpoll", loop.Netpoll},
	&flowRunner{"flow-go", flow.Goroutines},
	&flowRunner{"flow-poll", flow.Poller},
}

// All returns the built-in runners, the baseline first.
func All() []Runner { return slices.Clone(builtin) }

// Named returns the built-in runner with that name.
func Named(name string) (Runner, error) {
	var names []string
	for _, r := range builtin {
		if r.Name() == name {
			return r, nil
		}
		names = append(names, r.Name())
	}
	return nil, fmt.Errorf("there is no runner %q; use one of %s", name, strings.Join(names, ", "))
}

// A loopRunner waits in one of package loop's ways.
type loopRunner struct {
	name    string
	newLoop func(*tracker.Tracker) (loop.Loop, error)
}

func (r *loopRunner) Name() string { return r.name }

func (r *loopRunner) Prepare(w *Work) (Instance, error) {
	t, err := w.Tracker()
	if err != nil {
		return Instance{}, err
	}
	l, err := r.newLoop(t)
	if err != nil {
		return Instance{}, err
	}
	instance := Instance{Run: func(context.Context) error { return l.Run() }}
	if closer, ok := l.(io.Closer); ok {
		instance.Close = closer.Close
	}
	return instance, nil
}

type serialRunner struct{ loopRunner }

func (*serialRunner) Serial() {}

// A flowRunner is flowcore on one of its drivers.
type flowRunner struct {
	name      string
	newDriver func() (*flow.Driver, error)
}

func (r *flowRunner) Name() string { return r.name }

func (r *flowRunner) Prepare(w *Work) (Instance, error) {
	driver, err := r.newDriver()
	if err != nil {
		return Instance{}, err
	}
	w.flow, err = flow.New(driver, w.client, w.book)
	if err != nil {
		return Instance{}, errors.Join(err, driver.Close())
	}
	return Instance{Run: w.flow.Run, Close: driver.Close}, nil
}

func (r *flowRunner) PrepareDispatch(d *Dispatch) (Instance, error) {
	driver, err := r.newDriver()
	if err != nil {
		return Instance{}, err
	}
	run := flow.Dispatch(driver, d.openLedger(), d.Jobs, d.Limit, func(_ flowcore.Job, i int) (struct{}, error) {
		d.Job(i)
		return struct{}{}, nil
	})
	return Instance{Run: run, Close: driver.Close}, nil
}
