package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// mostAblated bounds the runs of an ablation.
const mostAblated = 40

// Ablate runs the program whole, then once without each agent, and then in the experiments that find its waste.
// Without an agent, its calls get a made-up answer, at once and for nothing.
func (p Program) Ablate(ctx context.Context, load *outcome.Load, progress func(done, total int)) (whole *outcome.Record, a *findings.Ablation, err error) {
	// All runs start at one time, or a time in a prompt would differ as if a reply had changed it.
	// That is a full minute, so that the findings do not depend on the second at which the user asks.
	p.epoch = time.Now().Truncate(time.Minute)
	load.KeepsText = true
	before := listFiles()
	if whole, err = p.Run(ctx, load); err != nil {
		return nil, nil, err
	}
	if err := whole.Check(); err != nil {
		return nil, nil, err
	}
	agents := whole.Agents()
	if len(agents) == 0 || len(agents) > mostAblated {
		return nil, nil, fmt.Errorf("the calls come from %s, and ablate takes 1 to %d; label each call with the header Flowbench-Agent",
			doc.Count(len(agents), "agent"), mostAblated)
	}
	e := experiments{Program: p, load: load, texts: map[string]string{}, mostCalls: 10*int64(len(whole.Calls)) + 100}
	e.written = writtenSince(before)
	whole.Command.Files = e.read(e.written)

	runs := 0
	run := func(o provider.Options) (*outcome.Record, error) {
		runs++
		progress(runs, max(runs+1, len(agents)+10))
		return e.run(ctx, o)
	}
	var finished []*outcome.Record
	var unfinished []string
	for _, agent := range agents {
		switch record, err := run(provider.Options{Without: agent}); {
		case err != nil:
			return nil, nil, err
		case record == nil:
			unfinished = append(unfinished, agent)
		case !hasAgent(record, agent) && len(record.Calls) >= len(whole.Calls):
			return nil, nil, fmt.Errorf("%s has other instructions in each run, and so cannot be found again; "+
				"seed the program's random numbers, or label its calls with the header Flowbench-Agent", agent)
		case !hasAgent(record, agent):
			return nil, nil, fmt.Errorf("%s made no call in a later run; if the program keeps a cache or a memory from run to run, have the command remove that first", agent)
		default:
			finished = append(finished, record)
		}
	}
	report, err := findings.Find(whole, finished, run)
	if err != nil {
		return nil, nil, err
	}
	verdicts := outcome.AblateProgram(whole, finished)
	verdicts.Unfinished = unfinished
	return whole, report.WithVerdicts(verdicts), nil
}

// experiments are the runs of an ablation after its first.
type experiments struct {
	Program
	load      *outcome.Load
	written   []string          // the files that the first wrote
	texts     map[string]string // of files, as they were last read
	mostCalls int64
}

// run is a [findings.Runner]. It ends a run at once if a changed reply has the program ask for ever.
func (e *experiments) run(ctx context.Context, o provider.Options) (*outcome.Record, error) {
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	var calls atomic.Int64
	o.Answered = func(provider.Call) {
		if calls.Add(1) > e.mostCalls {
			cancel()
		}
	}
	before := listFiles()
	readBack := watchReads(e.written)
	record, err := e.runWith(limited, e.load, o)
	if read := readBack(); len(read) > 0 {
		return nil, fmt.Errorf("the program reads %s, which its last run wrote, so an agent's work would outlast its removal; "+
			"have the command remove that first, as in: -- sh -c 'rm -f FILE; node agent.js'", doc.List(read, ", "))
	}
	if err != nil {
		return nil, ctx.Err()
	}
	record.Command.Files = e.read(writtenSince(before))
	return record, nil
}

// read returns what a run has written to the files: the end of each, or what was added to it.
func (e *experiments) read(names []string) map[string]string {
	const mostFiles, mostBytes = 100, 1 << 20
	texts := map[string]string{}
	for _, name := range names[:min(len(names), mostFiles)] {
		file, err := os.Open(name)
		if err != nil {
			continue
		}
		_, _ = file.Seek(-mostBytes, io.SeekEnd) // a shorter one is read from its start
		data, _ := io.ReadAll(io.LimitReader(file, mostBytes))
		_ = file.Close()
		texts[name] = cmp.Or(strings.TrimPrefix(string(data), e.texts[name]), string(data))
		e.texts[name] = string(data)
	}
	return texts
}

func hasAgent(r *outcome.Record, agent string) bool {
	return slices.ContainsFunc(r.Calls, func(c provider.Call) bool { return c.Agent == agent })
}

// Without is Run with one agent turned off.
func (p Program) Without(ctx context.Context, load *outcome.Load, agent string) (*outcome.Record, error) {
	record, err := p.runWith(ctx, load, provider.Options{Without: agent})
	if err == nil && !hasAgent(record, agent) {
		return nil, fmt.Errorf("the program has no agent %q; it has %s", agent, cmp.Or(doc.List(record.Agents(), ", "), "none"))
	}
	return record, err
}
