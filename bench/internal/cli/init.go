package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/command"
	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
)

type initFlags struct {
	commandFlags
	name, output string
	recordings   []string
}

func (a *app) initProgram() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init [RECORDING...] [--start SHELL] [-- COMMAND [ARG...]]",
		Short: "Run your program once, and write the two files that the gate needs",
		Long: `init runs COMMAND once against a simulated provider, in virtual time and with no key.
It finds the program's agents and models, and writes a scenario, flowbench.yaml.
It adds the program to .flowbench.yaml, where gate and bisect find it.

With recordings, from flowbench record or a test's cassettes, the replies are those.
Every figure that init makes up is marked in the file. It overwrites nothing.`,
		Example: `  flowbench init -- node agent.js
  flowbench init run.har -- python agent.py
  flowbench init --name api -o api.yaml --start 'node server.js' -- curl -fs localhost:3000/ask -d hello`,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(cmd)
	cmd.Flags().StringVar(&f.name, "name", "", "the program's `NAME` in .flowbench.yaml (default: that of its script)")
	cmd.Flags().StringVarP(&f.output, "output", "o", "flowbench.yaml", "write the scenario to `FILE`")
	cmd.Flags().StringArrayVar(&f.recordings, "recordings", nil, "answer from `FILE`, or a glob, as for the first arguments; may be repeated")
	return cmd
}

func (f *initFlags) run(a *app, cmd *cobra.Command, args []string) error {
	recordings, err := f.take(cmd, args)
	if err != nil {
		return err
	}
	if checkout.Exists(f.output) {
		return fmt.Errorf("%s is there already, and init overwrites nothing; remove it, or choose another file with -o", f.output)
	}
	if !filepath.IsLocal(f.output) || filepath.Clean(f.output) == gate.ConfigName {
		return fmt.Errorf("-o is %s; give a new file in or below this folder", f.output)
	}
	entry := gate.Program{Program: f.Program, Name: cmp.Or(f.name, f.scriptName()), Scenario: f.output, Run: f.shellText()}
	config, err := gate.AddProgram(entry)
	if err != nil {
		return err
	}
	if err := cmp.Or(a.checkWritable(f.output), a.checkWritable(gate.ConfigName)); err != nil {
		return err
	}
	f.tellIfRealTime(a)
	draft, err := f.Draft(cmd.Context(), filepath.Dir(f.output), slices.Concat(recordings, f.recordings))
	if err != nil {
		return err
	}
	if err := a.writeFile(f.output, []byte(draft.Scenario)); err != nil {
		return err
	}
	if err := a.writeFile(gate.ConfigName, config); err != nil {
		return err
	}
	a.warnOf(draft.Warnings())
	return a.print(initResult{draft, entry, f.runLine(cmd)})
}

// runLine returns the command that runs the program under the new scenario.
func (f *initFlags) runLine(cmd *cobra.Command) string {
	words := append([]string{"flowbench", "run", f.output}, givenFlags(cmd, "name", "output", "recordings", "allow")...)
	for _, address := range f.Allow {
		words = append(words, "--allow="+address)
	}
	return shellLine(slices.Concat(words, []string{"--"}, f.Args)...)
}

// scriptName returns the name of the last file that the command names, or else that of the program.
func (f *initFlags) scriptName() string {
	for _, word := range slices.Backward(strings.Fields(f.shellText())) {
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			return command.NameOf(word)
		}
	}
	return command.NameOf(f.Args[0])
}

// shellText returns the command for a shell. A path into this folder is made relative, as the gate runs it in copies.
func (f *initFlags) shellText() string {
	if len(f.Args) == 3 && filepath.Base(f.Args[0]) == "sh" && f.Args[1] == "-c" {
		return f.Args[2]
	}
	here, _ := os.Getwd()
	words := slices.Clone(f.Args)
	for i, word := range words {
		if rest, isHere := strings.CutPrefix(word, here+"/"); isHere {
			words[i] = "./" + rest
		}
	}
	return shellLine(words...)
}

type initResult struct {
	draft   *command.Draft
	entry   gate.Program
	runLine string
}

func (r initResult) Write(d *doc.Doc) {
	agents := doc.NewTable(doc.Name.Columns("agent", "model", "instructions"))
	for _, request := range doc.FirstRows(r.draft.Asked) {
		agents.Add(request.Agent, request.Model, command.Opening(request))
	}
	d.Table(agents)
	sentences := []string{fmt.Sprintf("Wrote %s, and added the program %s to %s.", r.entry.Scenario, r.entry.Name, gate.ConfigName)}
	if r.draft.MakesUp() {
		sentences = append(sentences, "Replace the figures that are marked as made up: until then, times and dollars only compare versions.")
	}
	d.Lines(append(sentences, "Next, see its figures, and gate a change:")...)
	d.Code(r.runLine, "flowbench gate --base main")
}
