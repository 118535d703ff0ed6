package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/rounds"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// roundFlags are shared by the commands that make a snapshot.
type roundFlags struct {
	rounds.Options
	save    string
	replace bool
}

func (f *roundFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVar(&f.Rounds, "rounds", 10, "samples of each benchmark; an interval takes 6")
	flags.DurationVar(&f.Benchtime, "benchtime", 300*time.Millisecond, "the least time that one sample runs for")
	flags.Uint32Var(&f.Seed, "seed", 0, "seed of the shuffle (default: random)")
	f.addSave(cmd)
}

func (f *roundFlags) addSave(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.save, "save", "", "save a snapshot as the folder `DIR`")
	cmd.Flags().BoolVar(&f.replace, "replace", false, "let --save replace a snapshot")
}

// prepare checks the flags before any time is spent, and completes the options.
func (f *roundFlags) prepare(a *app) error {
	if f.Rounds < 1 {
		return fmt.Errorf("--rounds is %d; use 1 or more", f.Rounds)
	}
	if f.Benchtime <= 0 {
		return fmt.Errorf("--benchtime is %v; use a duration above 0", f.Benchtime)
	}
	if f.Seed == 0 {
		f.Seed = rand.Uint32() | 1 // never 0, which could not be given to --seed again
	}
	f.Progress = a.progress("measuring")
	f.Warn = a.warn
	return f.checkTarget()
}

func (f *roundFlags) checkTarget() error {
	if f.save == "" {
		return nil
	}
	return snapshot.CheckTarget(f.save, f.replace)
}

// source asks git for the commit that a snapshot is to record. It is called
// before the measuring, so that its warning comes while there is time to act on it.
func (f *roundFlags) source(ctx context.Context, a *app, dir string) (snapshot.Source, error) {
	if f.save == "" {
		return snapshot.Source{}, nil
	}
	commit, dirty, err := checkout.Head(ctx, dir)
	if why, ok := errors.AsType[*checkout.UnavailableError](err); ok {
		if why.InCheckout {
			a.warn("the snapshot will name no commit, as " + why.Error())
		}
		return snapshot.Source{CommitUnknown: why.Reason}, nil
	}
	return snapshot.Source{Commit: commit, Dirty: dirty}, err
}

// tabulate adds benchstat's tables to the snapshot. The measurement is worth
// keeping without them, so the only error is an interruption.
func (a *app) tabulate(ctx context.Context, s *snapshot.Snapshot) error {
	err := s.Tabulate(ctx)
	if err != nil && ctx.Err() == nil {
		a.warn(fmt.Sprintf("%v; there is no benchstat.txt, but benchstat reads bench.txt anywhere", err))
	}
	return ctx.Err()
}

// store saves the snapshot if asked to. If the folder has gone bad since it was
// checked, the measurement is kept in another.
func (f *roundFlags) store(a *app, s *snapshot.Snapshot) error {
	if f.save == "" {
		return nil
	}
	s.Manifest.Command = []string{"flowbench"}
	for _, arg := range a.args {
		s.Manifest.Command = append(s.Manifest.Command, withoutAbsolutePath(arg))
	}
	err := s.Save(f.save, f.replace)
	if err == nil {
		a.tell("saved the snapshot " + f.save)
		return nil
	}
	return a.rescue(s, err)
}

// withoutAbsolutePath keeps user names and the like out of a manifest.
func withoutAbsolutePath(arg string) string {
	flag, value, joined := strings.Cut(arg, "=")
	switch {
	case filepath.IsAbs(arg):
		return filepath.Base(arg)
	case joined && strings.HasPrefix(flag, "-") && filepath.IsAbs(value):
		return flag + "=" + filepath.Base(value)
	}
	return arg
}

// loadSnapshot warns of files that were altered. Only verify refuses them.
func (a *app) loadSnapshot(dir string) (*snapshot.Stored, error) {
	s, err := snapshot.Load(dir)
	if err != nil {
		return nil, err
	}
	if err := s.CheckSums(); err != nil {
		a.warn(fmt.Sprintf("in %s, %v", dir, err))
	}
	return s, nil
}
