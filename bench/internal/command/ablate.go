package command

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// mostAblated bounds the runs of an ablation.
const mostAblated = 40

// Ablate runs the program whole, and then once without each agent. An agent's calls then get a made-up answer, at once and for nothing.
func (p Program) Ablate(ctx context.Context, load *outcome.Load, progress func(done, total int)) (whole *outcome.Record, a *outcome.ProgramAblation, err error) {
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
	var written []string
	for name, modified := range listFiles() {
		if !modified.Equal(before[name]) {
			written = append(written, name)
		}
	}
	slices.Sort(written)
	var without []*outcome.Record
	for i, agent := range agents {
		progress(i, len(agents))
		readBack := watchReads(written)
		record, err := p.Without(ctx, load, agent)
		if read := readBack(); len(read) > 0 {
			return nil, nil, fmt.Errorf("the program reads %s, which its last run wrote, so an agent's work would outlast its removal; "+
				"have the command remove that first, as in: -- sh -c 'rm -f FILE; node agent.js'", doc.List(read, ", "))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("without %s: %w\nIf the program keeps a cache or a memory from run to run, have the command remove that first", agent, err)
		}
		without = append(without, record)
	}
	return whole, outcome.AblateProgram(whole, without), nil
}

// Without is Run with one agent turned off.
func (p Program) Without(ctx context.Context, load *outcome.Load, agent string) (*outcome.Record, error) {
	record, err := p.runWith(ctx, load, provider.Options{Without: agent})
	if err == nil && !slices.ContainsFunc(record.Calls, func(c provider.Call) bool { return c.Agent == agent }) {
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
