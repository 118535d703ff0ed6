package gate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/command"
	"github.com/flowbench/flowbench/ledger/input"
)

// A Program is an entry under the key programs: a command that is judged as a benchmark.
type Program struct {
	command.Program // without its Args
	Name            string
	Scenario        string // from the folder of the settings, in which the shell text runs too
	Run             string
}

var programKeys = input.NewKeys([]string{"scenario", "run", "start", "allow", "patience", "real_time"})

func readPrograms(section input.Field) (programs []Program) {
	for _, entry := range section.Fields(nil) {
		p := Program{Name: entry.Key}
		for _, field := range entry.Fields(programKeys) {
			switch field.Key {
			case "scenario":
				p.Scenario = readText(field)
			case "run":
				p.Run = readText(field)
			case "start":
				p.Start = readText(field)
			case "patience":
				p.Patience = field.Duration()
			case "real_time":
				p.RealTime = field.Bool()
			case "allow":
				for item := range field.Items() {
					p.Allow = append(p.Allow, readText(item))
					check(item, command.CheckAllowed(readText(item)))
				}
			}
		}
		switch err := command.CheckName("a program is called", p.Name); {
		case err != nil:
			entry.Errorf("%v", err)
		case p.Scenario == "" || p.Run == "":
			entry.Errorf("the program %s needs a scenario and a run, as in {scenario: flowbench.yaml, run: node agent.js}", p.Name)
		}
		programs = append(programs, p)
	}
	return programs
}

// args returns those with which flowbench runs the program once.
func (p Program) args() []string {
	args := []string{"run", "--format=bench", "--name=" + p.Name, "--start=" + p.Start, fmt.Sprintf("--real-time=%t", p.RealTime)}
	for _, address := range p.Allow {
		args = append(args, "--allow="+address)
	}
	if p.Patience > 0 {
		args = append(args, "--patience="+p.Patience.String())
	}
	scenario := p.Scenario
	if strings.HasPrefix(scenario, "-") {
		scenario = "./" + scenario
	}
	return append(args, scenario, "--", "/bin/sh", "-c", p.Run)
}

func (p Program) runsLike(other Program) bool { return p.Run == other.Run && p.Start == other.Start }

// entry returns the program's lines, with that indent.
func (p Program) entry(indent string) string {
	keys := []string{"scenario: " + command.Quote(p.Scenario)}
	if p.Start != "" {
		keys = append(keys, "start: "+command.Quote(p.Start))
	}
	keys = append(keys, "run: "+command.Quote(p.Run))
	for i, address := range p.Allow {
		if i == 0 {
			keys = append(keys, "allow:")
		}
		keys = append(keys, "  - "+command.Quote(address))
	}
	if p.Patience != command.DefaultPatience {
		keys = append(keys, "patience: "+p.Patience.String())
	}
	if p.RealTime {
		keys = append(keys, "real_time: true")
	}
	return indent + strings.Join(append([]string{command.Quote(p.Name) + ":"}, keys...), "\n"+indent+"  ") + "\n"
}

// programsKey finds that key's line, and the indent of its first entry.
var programsKey = regexp.MustCompile(`(?m)^(\x{feff}?programs:[ \t]*(?:#.*)?\r?\n)(?:[ \t]*(?:#.*)?\r?\n)*( *)`)

// AddProgram returns the text of this folder's settings with one more program. It keeps every line that they have.
func AddProgram(p Program) ([]byte, error) {
	if err := command.CheckName("--name is", p.Name); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(ConfigName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	old, err := parseConfig(ConfigName, data)
	if err != nil {
		return nil, err
	}
	if findProgram(old.Programs, p.Name) != nil {
		return nil, fmt.Errorf("%s has a program %s already, and init overwrites nothing; choose another with --name", ConfigName, p.Name)
	}
	text := string(data)
	if at := programsKey.FindStringSubmatchIndex(text); at != nil {
		text = text[:at[3]] + p.entry(cmp.Or(text[at[4]:at[5]], "  ")) + text[at[3]:]
	} else {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += "programs:\n" + p.entry("  ")
	}
	if added, err := parseConfig(ConfigName, []byte(text)); err != nil || len(added.Programs) != len(old.Programs)+1 {
		return nil, fmt.Errorf("init cannot add to %s as it is written; give it a line \"programs:\" with one program on each line below, and save it as UTF-8", ConfigName)
	}
	return []byte(text), nil
}

func findProgram(programs []Program, name string) *Program {
	if at := slices.IndexFunc(programs, func(p Program) bool { return p.Name == name }); at >= 0 {
		return &programs[at]
	}
	return nil
}
