// Package command runs a user's program, in any language, against the simulated provider. It is to a
// command what package bench/program is to a Go function, and gives the same [outcome.Record].
//
// Package clock runs the processes in virtual time. Beside them, on the same clock, run the provider and the
// goroutines here that start each arrival (run.go). door.go leads the command's calls to the provider, output.go
// reads what it prints, background.go waits for late calls, and watch.go ends a run that would not end by itself.
// result.go shows a run, ablate.go compares several, and draft.go writes a first scenario.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/clock"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/proxy"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A Program is a command, and how to run it.
type Program struct {
	Args  []string // run once for each arrival
	Start string   // shell text that starts a service, or ""
	// Allow lists what it may reach outside its own processes, as HOST:PORT or the path of a Unix socket.
	Allow []string
	// Patience is how long it may work with no call to the provider. 0 is [DefaultPatience].
	Patience time.Duration
	RealTime bool

	epoch time.Time // the virtual clock's first time, if that is not now
}

// DefaultPatience is enough to load a large framework, and too little to wait for a loop that spins.
const DefaultPatience = 10 * time.Second

// mostArrivals bounds the ports that a run holds, which is one for each.
const mostArrivals = 10_000

// WhyRealTime returns a clause that says why the program cannot run in virtual time, or "".
func (p Program) WhyRealTime() string {
	if p.RealTime {
		return "that was asked for"
	}
	if err := clock.Check(); err != nil {
		return err.Error()
	}
	return ""
}

// Run sends the load's arrivals through the program. It returns an error if the run does not come to its end.
func (p Program) Run(ctx context.Context, load *outcome.Load) (*outcome.Record, error) {
	return p.runWith(ctx, load, provider.Options{})
}

func (p Program) runWith(ctx context.Context, load *outcome.Load, options provider.Options) (*outcome.Record, error) {
	if len(load.Arrivals) > mostArrivals {
		return nil, fmt.Errorf("%s has %d arrivals, which is over the limit of 10,000 for a command; use a lower count", load.File, len(load.Arrivals))
	}
	whyRealTime := p.WhyRealTime()
	p.RealTime = whyRealTime != ""
	p.Patience = cmp.Or(p.Patience, DefaultPatience)
	folder, remove, err := makeFolder()
	if err != nil {
		return nil, err
	}
	defer remove()
	options.Recordings, options.Record, options.NamesAgents, options.DrawsRaces = load.Recordings, true, true, true
	options.KeepsText = options.KeepsText || load.KeepsText
	r := &run{Program: p, load: load, options: options, workflows: make([]outcome.Workflow, len(load.Arrivals)), refused: map[string]int{}}
	if err := r.prepareDoors(folder); err != nil {
		return nil, err
	}

	onClock := clock.Virtual
	if p.RealTime {
		onClock = clock.Real
	}
	dog := watchdog{run: r}
	var runErr error
	report, err := onClock(ctx, clock.Options{Seed: outcome.SeedOf(load.Scenario), Epoch: p.epoch, Allow: p.Allow, Serves: r.isProvider, Watch: dog.look},
		func(ctx context.Context, tree clock.Tree) { runErr = r.drive(ctx, tree) })
	for name, count := range report.Refused {
		r.refused[name] += count
	}
	if err := cmp.Or(err, runErr); err != nil {
		return nil, r.explain(err)
	}
	return &outcome.Record{
		Scenario: load.Scenario, Recordings: load.Recordings, Without: options.Without,
		Workflows: r.workflows, Calls: r.provider.Calls(), Bill: r.provider.Bill(), Background: r.background,
		Escapes: outcome.Escapes{Blocked: connections(r.refused), Allowed: connections(report.Allowed)},
		Command: &outcome.Command{CPU: report.CPU, RealTime: whyRealTime, Paced: report.Paced, Processes: r.leftovers},
	}, nil
}

// explain adds what may be behind a run that did not end.
func (r *run) explain(err error) error {
	if _, isUnsupported := errors.AsType[*clock.UnsupportedError](err); isUnsupported {
		return fmt.Errorf("%w; run it with --real-time, or with real_time: true in .flowbench.yaml", err)
	}
	if len(r.refused) > 0 && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w\nThe program was stopped from reaching the real %s", err, connections(r.refused).Address)
	}
	return err
}

func connections(counts map[string]int) (c outcome.Connections) {
	c.Address = doc.List(slices.Sorted(maps.Keys(counts)), ", ")
	for _, count := range counts {
		c.Count += count
	}
	return c
}

// CheckAllowed returns an error for an address that cannot be allowed.
func CheckAllowed(address string) error {
	host, port, err := net.SplitHostPort(address)
	switch {
	case len(address) > 0 && address[0] == '/':
	case err != nil || host == "" || port == "":
		return fmt.Errorf("%q is no address; write HOST:PORT, or the absolute path of a Unix socket", address)
	case proxy.IsProvider(host, nil):
		return fmt.Errorf("%s is a provider, whose calls are simulated; leave it out", host)
	}
	return nil
}
