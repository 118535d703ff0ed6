package flow

import (
	"context"
	"errors"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// A Driver is one of flowcore's drivers. It is all that the flow runners differ in.
type Driver struct {
	core     flowcore.Driver
	register func(*sockets.Socket) (*flowcore.Handle, error)
	Close    func() error
}

// Goroutines returns the driver of flow-go.
func Goroutines() (*Driver, error) {
	core := flowcore.Goroutines{}
	return &Driver{
		core:     core,
		register: func(s *sockets.Socket) (*flowcore.Handle, error) { return core.Register(s.File()) },
		Close:    func() error { return nil },
	}, nil
}

// Poller returns the driver of flow-poll, or an [audit.SkipError].
func Poller() (*Driver, error) {
	core, err := flowcore.NewPollDriver(nil)
	if err != nil {
		return nil, audit.Skip("no poller is available: %v", err)
	}
	return &Driver{
		core: core,
		// The bare descriptor, since a file would be on Go's netpoller as well.
		register: func(s *sockets.Socket) (*flowcore.Handle, error) { return core.RegisterFD(s.FD()) },
		Close:    core.Close,
	}, nil
}

// Dispatch returns a function that runs job once for each of jobs, at most
// limit at a time, and posts the events and the bill to book.
func Dispatch(
	driver *Driver, book *ledger.Ledger, jobs []int, limit int, job func(flowcore.Job, int) (struct{}, error),
) func(context.Context) error {
	flow := flowcore.New(flowcore.Stage[int, struct{}]{
		Strategy: flowcore.MaxInFlight(limit, flowcore.FIFO()),
		Job:      job,
	})
	return func(ctx context.Context) error {
		run := flow.Start(ctx, flowcore.Config{Driver: driver.core, Ledger: book}, nil)
		return errors.Join(run.PushAll(jobs), run.Await())
	}
}
