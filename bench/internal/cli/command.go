package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/command"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
	"github.com/flowbench/flowbench/bench/internal/rounds"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// commandFlags say how a user's command is run. They are shared by run, ablate and init.
type commandFlags struct{ command.Program }

var onlyForCommands = []string{"start", "allow", "patience", "real-time", "name", "save", "replace"}

func (f *commandFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Start, "start", "", "start a service with the `SHELL` text, once, before COMMAND's arrivals")
	flags.StringArrayVar(&f.Allow, "allow", nil, "let COMMAND reach `HOST:PORT`, or a Unix socket, in real time; may be repeated")
	flags.DurationVar(&f.Patience, "patience", command.DefaultPatience, "give up on COMMAND when it has worked for this long with no call")
	flags.BoolVar(&f.RealTime, "real-time", false, "run COMMAND on the real clock")
}

// take checks the flags, and takes the command from the arguments. It returns those that come before it.
func (f *commandFlags) take(cmd *cobra.Command, args []string) (before []string, err error) {
	before, f.Args = splitAtDash(cmd, args)
	if len(f.Args) == 0 {
		return nil, fmt.Errorf("%s needs a command after --, as in: -- node agent.js", cmd.Name())
	}
	for _, name := range []string{"limit", "copies", "speed", "runner", "by"} {
		if cmd.Flags().Changed(name) {
			return nil, fmt.Errorf("--%s is for a scenario's tasks, and not for a command; leave it out", name)
		}
	}
	for _, address := range f.Allow {
		if err := command.CheckAllowed(address); err != nil {
			return nil, fmt.Errorf("--allow: %w", err)
		}
	}
	if f.Patience <= 0 {
		return nil, errors.New("--patience must be above 0")
	}
	if _, err := exec.LookPath(f.Args[0]); err != nil {
		return nil, fmt.Errorf("the command cannot be started (%w); check its name, and give shell text to sh -c", err)
	}
	return before, nil
}

// loadFor reads the scenario that a command is to run under.
func (f *commandFlags) loadFor(a *app, cmd *cobra.Command, args []string) (*outcome.Load, error) {
	before, err := f.take(cmd, args)
	if err != nil {
		return nil, err
	}
	if len(before) == 0 {
		return nil, errors.New("a command needs a scenario before the --; flowbench init writes one")
	}
	load, err := outcome.ReadLoad(before[0], false)
	if err == nil {
		f.tellIfRealTime(a)
	}
	return load, err
}

func (f *commandFlags) tellIfRealTime(a *app) {
	if why := f.WhyRealTime(); why != "" && !f.RealTime {
		a.tell("running in real time, as " + why)
	}
}

// hasCommand reports whether the arguments have one. If not, it refuses the flags that need one.
func (a *app) hasCommand(cmd *cobra.Command) (bool, error) {
	if cmd.ArgsLenAtDash() >= 0 {
		return true, nil
	}
	flag := "--format bench"
	if at := slices.IndexFunc(onlyForCommands, cmd.Flags().Changed); at >= 0 {
		flag = "--" + onlyForCommands[at]
	} else if a.format != formatBench {
		return false, nil
	}
	return false, fmt.Errorf("%s is for a command; add one, as in: -- node agent.js", flag)
}

func (f *runFlags) runCommand(a *app, cmd *cobra.Command, args []string) error {
	load, err := f.command.loadFor(a, cmd, args)
	if err != nil {
		return err
	}
	if len(f.without) > 1 {
		return errors.New("a command takes only one --without")
	}
	name := cmp.Or(f.name, command.NameOf(load.File))
	if err := command.CheckName("--name is", name); err != nil {
		return err
	}
	if err := f.kept.checkTarget(); err != nil {
		return err
	}
	if err := f.page.check(a, append(load.Files(), f.command.Args...)...); err != nil {
		return err
	}
	load.KeepsText = load.KeepsText || f.page.path != ""
	source, err := f.kept.source(cmd.Context(), a, ".")
	if err != nil {
		return err
	}
	benchmark := command.BenchmarkName(name)
	began := time.Now()
	var record *outcome.Record
	if len(f.without) == 0 {
		record, err = f.command.Run(cmd.Context(), load)
	} else {
		record, err = f.command.Without(cmd.Context(), load, f.without[0])
	}
	if err != nil {
		return err
	}
	result := command.NewResult(record, load, time.Since(began))
	benchText := result.Bench(benchmark)
	var unmeasured error
	if len(f.without) == 0 { // without an agent, earning nothing is a result
		unmeasured = record.Check()
	}
	var saved outcome.Saved
	if unmeasured == nil {
		saved, err = record.Save(os.Getenv(outcome.SaveVariable), benchmark)
		err = errors.Join(err, f.saveSnapshot(cmd.Context(), a, benchText, source, began), record.WriteStory())
	}
	err = errors.Join(err, f.page.write(a, "flowbench run", result.WritePage))
	if a.format == formatBench {
		text := saved.Comments(benchmark) + benchText
		if unmeasured != nil { // so that the line is not taken for a result
			text += "--- FAIL: " + benchmark + "\n"
		}
		_, writeErr := io.WriteString(a.stdout, text)
		return cmp.Or(unmeasured, err, writeErr)
	}
	if unmeasured == nil {
		a.warnOf(slices.Concat(result.Warnings, saved.Warnings))
	}
	for _, path := range saved.Paths {
		a.tell("saved " + path)
	}
	return cmp.Or(a.print(result), unmeasured, err)
}

func (f *runFlags) saveSnapshot(ctx context.Context, a *app, output string, source snapshot.Source, began time.Time) error {
	if f.kept.save == "" {
		return nil
	}
	s, err := rounds.OfOutput(output, began)
	if err != nil {
		return err
	}
	s.Manifest.Source = source
	a.args = a.args[:len(a.args)-len(f.command.Args)+1] // the command's own arguments may hold a prompt
	return cmp.Or(a.tabulate(ctx, s), f.kept.store(a, s))
}

func (f *ablateFlags) ablateCommand(a *app, cmd *cobra.Command, args []string) error {
	load, err := f.command.loadFor(a, cmd, args)
	if err != nil {
		return err
	}
	if err := f.page.check(a, append(load.Files(), f.command.Args...)...); err != nil {
		return err
	}
	whole, ablation, err := f.command.Ablate(cmd.Context(), load, a.progress("ablating"))
	if err != nil {
		return err
	}
	warnings := whole.Details(load.File).Warnings
	a.warnOf(warnings)
	err = errors.Join(a.print(ablation), f.page.write(a, "flowbench ablate", func(d *doc.Doc) { ablation.WritePage(d, load.StoryWorkflow(), warnings) }))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(f.failOn, ablation.Has) {
		return errVerdict
	}
	if err := f.judge(a, &ablation.Ablation, "have the workflows print a value that depends on their answers"); err != nil {
		return err
	}
	// What could not be looked for must not pass.
	for _, kind := range f.failOn {
		if isVerdict(kind) && len(ablation.Unfinished) > 0 {
			return fmt.Errorf("cannot tell whether an agent is %s, as %s has no verdict; use --fail-on unread", kind, doc.List(ablation.Unfinished, ", "))
		}
		if at := slices.IndexFunc(ablation.Untested, func(u findings.Untested) bool { return slices.Contains(u.Kinds, kind) }); at >= 0 {
			return fmt.Errorf("cannot tell whether there is a finding of the kind %s: %s", kind, ablation.Untested[at].Why)
		}
	}
	return nil
}
