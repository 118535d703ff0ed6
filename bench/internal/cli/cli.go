// Package cli is the flowbench command. Each command is a method of app that
// returns a cobra.Command, and root lists them. A command checks its flags, calls
// the package of its feature, and prints the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/runners"
)

// The exit codes.
const (
	exitDone        = 0
	exitRegression  = 1
	exitNoVerdict   = 2 // bad input, or the gate cannot tell
	exitInterrupted = 130
)

// errVerdict ends a command whose output has already said what is wrong.
var errVerdict = errors.New("the verdict is a failure")

// An app is one invocation.
type app struct {
	args           []string
	stdin          io.Reader
	stdout, stderr io.Writer
	format         string
	showsPrompts   bool                     // in Markdown
	bar            *progressbar.ProgressBar // nil unless one is showing
}

// Main runs the command and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
	defer stop()
	// A second Ctrl-C ends it at once. Other signals must not, as a closed terminal sends two.
	defer context.AfterFunc(ctx, func() { signal.Reset(os.Interrupt) })()

	a := &app{args: args, stdin: stdin, stdout: stdout, stderr: stderr, format: formatText}
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would use os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	a.clearBar()
	return a.exitCode(ctx, err)
}

// endingSignals are those that would end the process before it has removed its files and stopped its children.
func endingSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGABRT}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// exitCode also prints the error, unless the output has said it all.
func (a *app) exitCode(ctx context.Context, err error) int {
	var ended commandExit
	switch {
	case err == nil:
		return exitDone
	case ctx.Err() != nil:
		a.tell("interrupted")
		return exitInterrupted
	case errors.As(err, &ended):
		return int(ended)
	case errors.Is(err, errVerdict):
		return exitRegression
	}
	if strings.HasSuffix(err.Error(), syscall.ENOENT.Error()) { // so it names no fix of its own
		err = fmt.Errorf("%w; check the path", err)
	}
	a.tell(err.Error())
	if errors.Is(err, runners.ErrWrongWork) {
		return exitRegression
	}
	return exitNoVerdict
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "flowbench",
		Short: "Measure the time, cost and value of running many waiting tasks at once",
		Long: `flowbench measures programs that run many waiting tasks at once, such as agents and
their model calls. It reports time beside simulated cost and declared value.

To measure your own program, in any language, use init and then gate. A Go program
can also call Benchmark of the package github.com/flowbench/flowbench/bench/program.

Exit codes: 0 done; 1 a regression, or a runner that got the work wrong;
2 bad usage or input, nothing could be compared, or the gate cannot tell;
130 interrupted.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	for _, question := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Did my change make anything worse?", []*cobra.Command{a.gate(), a.diff(), a.bisect(), a.trend()}},
		{"What does a run cost, and which agent only looks busy?", []*cobra.Command{a.run(), a.ablate()}},
		{"Which limit and which models should I use?", []*cobra.Command{a.simulate(), a.sweep(), a.route()}},
		{"Which way of waiting is fastest here?", []*cobra.Command{a.compare(), a.rounds()}},
		{"How do I bring my own agents?", []*cobra.Command{a.initProgram(), a.record(), a.importTrace(), a.serve(), a.schema()}},
		{"How do I keep and share a result?", []*cobra.Command{a.report(), a.verify()}},
	} {
		root.AddGroup(&cobra.Group{ID: question.title, Title: question.title})
		for _, command := range question.commands {
			command.GroupID = question.title
			root.AddCommand(command)
		}
	}
	return root
}

// arguments checks their number, and shows the usage if it is wrong. A negative
// most means no limit. If the command takes test flags, those after "--" do not count.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if strings.Contains(cmd.Use, "[-- ") {
			args, _ = splitAtDash(cmd, args)
		}
		if len(args) < least || most >= 0 && len(args) > most {
			got := doc.Count(len(args), "argument")
			return fmt.Errorf("%s got %s; the usage is: flowbench %s", cmd.Name(), got, cmd.Use)
		}
		return nil
	}
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// tell writes a message to standard error. It may quote a user's text.
func (a *app) tell(message string) {
	a.clearBar()
	prefix := "flowbench: "
	for line := range strings.Lines(message) {
		line = strings.TrimSuffix(line, "\n")
		line = strings.ReplaceAll(line, "\t", "  ") // the toolchain and git indent with tabs
		fmt.Fprintln(a.stderr, prefix+doc.Message(line))
		prefix = "  "
	}
}

func (a *app) warn(message string) { a.tell("warning: " + message) }

func (a *app) warnOf(messages []string) {
	for _, message := range messages {
		a.warn(message)
	}
}

// version returns the text of --version.
func version() string {
	text := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		text = info.Main.Version
	}
	source := ownSource()
	if source.Commit != "" {
		text += " " + source.Commit
	}
	if source.Dirty {
		text += "+dirty"
	}
	return text
}

// pseudoVersion holds the commit of a program that go install built from a module.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})`)

// ownSource returns what is known of the code that this program was built from.
func ownSource() snapshot.Source {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	var source snapshot.Source
	if m := pseudoVersion.FindStringSubmatch(info.Main.Version); m != nil {
		source.Commit = m[1]
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			source.Commit = setting.Value
		case "vcs.modified":
			source.Dirty = setting.Value == "true"
		}
	}
	if source.Commit == "" {
		source.CommitUnknown = "this build of flowbench does not record its commit"
	}
	return source
}
