package cli

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// The values of --format.
const (
	formatText     = "text"
	formatMarkdown = "markdown"
	formatJSON     = "json"

	// A command that offers one of these writes it by itself.
	formatBench = "bench"
	formatHTML  = "html"
)

// A formatChoice sets a format to one of those that a command offers. It implements pflag.Value.
type formatChoice struct {
	chosen  *string
	offered []string
}

func (c formatChoice) String() string { return *c.chosen }
func (c formatChoice) Type() string   { return "format" }

func (c formatChoice) Set(value string) error {
	if !slices.Contains(c.offered, value) {
		return errors.New("use " + c.list())
	}
	*c.chosen = value
	return nil
}

func (c formatChoice) list() string {
	last := len(c.offered) - 1
	return strings.Join(c.offered[:last], ", ") + " or " + c.offered[last]
}

// formatFlag offers the formats that print writes, and any more.
func (a *app) formatFlag(cmd *cobra.Command, more ...string) {
	choice := formatChoice{chosen: &a.format, offered: append([]string{formatText, formatMarkdown, formatJSON}, more...)}
	cmd.Flags().Var(choice, "format", choice.list())
	complete(cmd, "format", choice.offered)
}

// complete offers the values to the shell's completion of a flag.
func complete(cmd *cobra.Command, flag string, values []string) {
	completion := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, completion))
}

// A result marshals to JSON, and writes itself for people.
type result interface{ Write(d *doc.Doc) }

// print writes the result to standard output, in the format that was asked for.
func (a *app) print(r result) error {
	a.clearBar()
	if a.format == formatJSON {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	d := doc.Doc{ShowsPrompts: a.showsPrompts || a.format != formatMarkdown} // Markdown goes into summaries, which many can read
	r.Write(&d)
	render := d.Text
	if a.format == formatMarkdown {
		render = d.Markdown
	}
	_, err := io.WriteString(a.stdout, render())
	return err
}

// clearBar removes the progress bar, if one is showing.
func (a *app) clearBar() {
	if a.bar != nil {
		_ = a.bar.Clear()
		a.bar = nil
	}
}

// progress returns a function that shows progress, on a terminal only. It draws
// only when called, so never during a sample, and uses no colour.
func (a *app) progress(label string) func(done, total int) {
	file, ok := a.stderr.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return func(int, int) {}
	}
	return func(done, total int) {
		if done >= total {
			a.clearBar()
			return
		}
		if a.bar == nil {
			a.bar = progressbar.NewOptions(total,
				progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(label),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetPredictTime(true))
		}
		_ = a.bar.Set(done) // a failure to draw harms no result
	}
}
