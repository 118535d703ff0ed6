package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/record"
)

// A commandExit ends flowbench with the code of the user's command, which has said why.
type commandExit int

func (c commandExit) Error() string { return "exit code " + strconv.Itoa(int(c)) }

type recordFlags struct {
	record.Options
	output, upstream string
}

func (a *app) record() *cobra.Command {
	var f recordFlags
	cmd := &cobra.Command{
		Use:   "record -o FILE.har [--upstream URL] -- COMMAND [ARG...]",
		Short: "Record a program's real calls to models, to replay them in a scenario",
		Long: `record runs the command, passes its calls on to the real providers, and writes them
to FILE as HAR. It uses the command's own keys, and costs what the command costs. Name the
file under recordings in a scenario, and the simulated provider gives those replies.

The file has the prompts and the replies. It has no keys.

The command is reached through OPENAI_BASE_URL, ANTHROPIC_BASE_URL, GOOGLE_GEMINI_BASE_URL
and HTTPS_PROXY. Traffic to hosts that are no providers passes through unread.

After Ctrl-C, or if the command fails, what was recorded is kept. If FILE is there
already, that goes to FILE.partial. The exit code is the command's, or 2 if it
succeeds and no call was recorded.`,
		Example: `  flowbench record -o run.har -- node agent.js
  flowbench record -o run.har --host llm.example.com -- go run ./cmd/agent
  flowbench record -o run.har --upstream http://127.0.0.1:8080 -- python agent.py`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args) },
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // the command's flags are its own
	flags.StringVarP(&f.output, "output", "o", "", "write the recording to `FILE`")
	flags.StringVar(&f.upstream, "upstream", "", "pass all calls on to `URL`, and none to a provider")
	flags.StringSliceVar(&f.Hosts, "host", nil, "also record the calls to `NAME` and its subdomains; may be repeated")
	return cmd
}

func (f *recordFlags) check(a *app) (err error) {
	if f.output == "" || f.output == "-" {
		return errors.New("record needs a file to write; add -o FILE.har before the command")
	}
	for _, host := range f.Hosts {
		if host == "" || strings.ContainsAny(host, "/:* ") {
			return fmt.Errorf("--host is %q; give only a name, as in llm.example.com", host)
		}
	}
	if f.upstream != "" {
		if f.Upstream, err = record.ParseURL(f.upstream); err != nil {
			return fmt.Errorf("--upstream: %w", err)
		}
	}
	return a.checkWritable(f.output)
}

func (f *recordFlags) run(ctx context.Context, a *app, args []string) error {
	if err := f.check(a); err != nil {
		return err
	}
	recorder, err := record.Start(f.Options)
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = a.stdin, a.stdout, a.stderr
	command.Env = append(os.Environ(), recorder.Env...)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 5 * time.Second
	if err := command.Start(); err != nil {
		recorder.Close()
		return fmt.Errorf("the command could not be started (%w); check its name", err)
	}
	var waiting sync.WaitGroup
	defer waiting.Wait()
	ended := make(chan error, 1)
	waiting.Go(func() { ended <- command.Wait() })
	var failure error
	select {
	case failure = <-ended:
	case <-ctx.Done(): // the file is written before the command has ended, since a second Ctrl-C ends this process at once
	}
	recorder.Close()

	isWhole := failure == nil && ctx.Err() == nil
	saveErr := f.save(a, recorder, isWhole)
	if !isWhole && saveErr != nil {
		a.tell(saveErr.Error())
	}
	if exit, failed := errors.AsType[*exec.ExitError](failure); failed {
		a.tell("the command failed: " + exit.Error())
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return commandExit(128 + status.Signal()) // as a shell gives it
		}
		return commandExit(exit.ExitCode())
	}
	if isWhole {
		return saveErr
	}
	return errors.Join(failure, ctx.Err())
}

// save replaces an earlier file only with the recording of a whole run.
func (f *recordFlags) save(a *app, recorder *record.Recorder, isWhole bool) error {
	result, readErr := recorder.Result(version())
	if result == nil {
		return readErr
	}
	for _, remark := range result.Remarks() {
		a.tell(remark)
	}
	if result.HAR == nil {
		return fmt.Errorf("no model answered a call, so %s is not written; have the command take its address from a variable such as "+
			"OPENAI_BASE_URL, or obey HTTPS_PROXY", f.output)
	}
	a.tell(result.Cost())
	path := f.output
	for n := 1; (!isWhole || readErr != nil) && exists(path); n++ {
		if path = f.output + ".partial"; n > 1 {
			path += strconv.Itoa(n)
		}
	}
	if err := a.writeFile(path, result.HAR); err != nil {
		return keepElsewhere(result.HAR, err)
	}
	if path != f.output {
		a.tell("The run was not whole, so " + f.output + " is as it was.")
	}
	a.tell("Wrote " + path + ". It holds the prompts and the replies, so read it before you commit it.")
	return readErr
}

func exists(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// keepElsewhere saves a recording that was paid for, and adds to the error where it is.
func keepElsewhere(har []byte, writeErr error) error {
	file, err := os.CreateTemp("", "flowbench-*.har")
	if err != nil {
		return writeErr
	}
	if _, err = file.Write(har); errors.Join(err, file.Close()) != nil {
		return writeErr
	}
	return fmt.Errorf("%w\nthe recording is kept in %s", writeErr, file.Name())
}
