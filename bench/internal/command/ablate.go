package command

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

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
	p.epoch = time.Now() // or a time in a prompt would differ from run to run, as if a reply had changed it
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
	e := experiments{Program: p, load: load, mostCalls: 10*int64(len(whole.Calls)) + 100}
	for name, modified := range listFiles() {
		if !modified.Equal(before[name]) {
			e.written = append(e.written, name)
		}
	}
	slices.Sort(e.written)

	runs := 0
	run := func(o provider.Options) (*outcome.Record, error) {
		runs++
		progress(runs, max(runs+1, len(agents)+10))
		return e.run(ctx, o)
	}
	without := map[string]*outcome.Record{}
	var finished []*outcome.Record
	var unfinished []string
	for _, agent := range agents {
		if without[agent], err = run(provider.Options{Without: agent}); err != nil {
			return nil, nil, err
		}
		switch record := without[agent]; {
		case record == nil:
			unfinished = append(unfinished, agent)
		case !hasAgent(record, agent):
			return nil, nil, fmt.Errorf("%s made no call in a later run; if the program keeps a cache or a memory from run to run, have the command remove that first", agent)
		default:
			finished = append(finished, record)
		}
	}
	report, err := findings.Find(whole, func(o provider.Options) (*outcome.Record, error) {
		if o.Without != "" {
			return without[o.Without], nil
		}
		return run(o)
	})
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
	written   []string // the files that the first wrote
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
	record.Command.Files = readWritten(before)
	return record, nil
}

// readWritten returns the end of each file that has been written since the listing.
func readWritten(before map[string]time.Time) map[string]string {
	const mostFiles, mostBytes = 100, 1 << 20
	texts := map[string]string{}
	for name, modified := range listFiles() {
		if modified.Equal(before[name]) || len(texts) == mostFiles {
			continue
		}
		if file, err := os.Open(name); err == nil {
			_, _ = file.Seek(-mostBytes, io.SeekEnd) // a shorter one is read from its start
			text, _ := io.ReadAll(io.LimitReader(file, mostBytes))
			texts[name] = string(text)
			_ = file.Close()
		}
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

// toolFolders hold what runtimes and build tools write, and no state of the program's.
var toolFolders = []string{".git", "node_modules", "site-packages", "__pycache__", "target"}

// listFiles returns when each file in the current folder was last written. In a huge folder it sees only a part.
func listFiles() map[string]time.Time {
	const most = 100_000
	files := map[string]time.Time{}
	_ = filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(files) == most:
			return fs.SkipAll
		case err != nil || entry.IsDir() && slices.Contains(toolFolders, entry.Name()):
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files[name] = info.ModTime()
		}
		return nil
	})
	return files
}

// watchReads returns a function that says which of the files have been read since, by their access times.
// It holds them open, so that one which is removed and made anew is another.
func watchReads(names []string) (end func() (read []string)) {
	const most = 500
	longAgo := time.Unix(0, 0)
	var files []*os.File
	for _, name := range names[:min(most, len(names))] {
		if os.Chtimes(name, longAgo, time.Time{}) != nil {
			continue
		}
		if file, err := os.Open(name); err == nil {
			files = append(files, file)
		}
	}
	return func() (read []string) {
		for _, file := range files {
			var stat unix.Stat_t
			// To touch a file sets both times, and reads nothing.
			if unix.Fstat(int(file.Fd()), &stat) == nil && stat.Atim.Sec > 0 && (stat.Size > 0 || stat.Atim != stat.Mtim) {
				read = append(read, file.Name())
			}
			_ = file.Close()
		}
		return read
	}
}
