package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

const root = "../../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func pages(t *testing.T) []string {
	t.Helper()
	docs, err := filepath.Glob(root + "/docs/*.md")
	require.NoError(t, err)
	return append(docs, root+"/README.md")
}

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		found = append(found, m[1])
	}
	return found
}

// asScript turns a command from the docs into one that is quick, and that
// changes neither the checkout nor the user's installed programs.
func asScript(t *testing.T, command string) string {
	t.Helper()
	switch words := strings.Fields(command); words[0] + " " + words[1] {
	case "flowbench compare":
		return "exits 0 " + command + " --rounds 1 --benchtime 1ms"
	case "flowbench gate": // with a threshold that no noise reaches
		return "cd $WORK/module\nexits 0 " + command + " --benchtime 1ms --threshold 100000%\ncd $WORK"
	case "flowbench bisect":
		return "[short] skip 'it links many binaries'\ncd $WORK/module\nexec git tag good\nreplace trial.go 'sortRounds   = 100' 'sortRounds   = 10000'\n" +
			"commit slower\nexits 0 " + command + " --benchtime 1ms --no-profile\ncd $WORK"
	case "go test":
		return "cd $ROOT\nexits 0 " + command + " -benchtime=1x -run=^$ -bench=Scenario/runner=poll -scenario graph\ncd $WORK"
	case "go tool":
		return "cd $ROOT\nexits 0 " + command + "\nstdout 'vs base'\ncd $WORK" // benchstat exits 0 on any input
	case "go install":
		return "cd $ROOT\nexits 0 go install -n " + words[2] + "\ncd $WORK"
	default:
		if words[0] == "make" {
			return "exits 0 make -n -C $ROOT " + strings.Join(words[1:], " ")
		}
		if strings.Contains(command, " -- node ") || strings.Contains(command, " -- python3 ") {
			return "[!commands] skip\nexits 0 " + command
		}
		require.Equal(t, "flowbench", words[0], "teach this test how to run %q", command)
		return "exits 0 " + command
	}
}

// repeatable matches the commands whose output holds no time that they measure.
var repeatable = regexp.MustCompile(`^flowbench (ablate|import|route|simulate|trend|verify) |--runner simulator| -- node `)

// outputChecks returns script lines that look for the output that the page shows under a command.
func outputChecks(page, command string) (script string) {
	_, shown, found := strings.Cut(page, command+"\n```\n\n```text\n")
	if !found || !repeatable.MatchString(command) {
		return ""
	}
	shown, _, _ = strings.Cut(shown, "```")
	for line := range strings.Lines(shown) {
		words := strings.Fields(regexp.QuoteMeta(strings.ReplaceAll(line, "...", "")))
		if len(words) > 0 { // a page may wrap a long line
			script += "stdout '" + strings.ReplaceAll(strings.Join(words, `\s+`), "'", "''") + "'\n"
		}
	}
	return script
}

func TestTheCommandsInTheDocsRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, page := range pages(t) {
		commands := strings.Join(blocks(t, page, "sh"), "")
		script := "symlink docs -> $ROOT/docs\nsymlink results -> $ROOT/results\n"
		if strings.Contains(commands, "flowbench gate") || strings.Contains(commands, "flowbench bisect") {
			script += "exec cp -R $ROOT/scripts/testdata/trial module\ncd module\nexec go mod init example.com/m\n" +
				"commit base\ncd ..\n"
		}
		for line := range strings.Lines(commands) {
			command, _, _ := strings.Cut(line, "#")
			command = strings.TrimSpace(command)
			script += asScript(t, command) + "\n" + outputChecks(read(t, page), command)
		}
		if commands != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(page)+".txtar"), []byte(script), 0o600))
		}
	}
	testscript.Run(t, scripts(t, dir))
}

func TestTheRunnerInTheDocsWorksFromAnotherModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script := fmt.Sprintf(`cp $ROOT/go.mod $ROOT/go.sum .
exec go mod edit -module example.com/mine -require github.com/flowbench/flowbench@v0.0.0 -replace github.com/flowbench/flowbench=$ROOT
exec go test -bench Mine/mine -benchtime 1x -count 2
stdout -count=2 '^BenchmarkMine/runner=mine\S*\s+1\s+\d+ ns/op.* 130.0 value/op'
stdout -count=1 '^Unit value/op assume=exact better=higher$'
-- mine_test.go --
%s`, blocks(t, root+"/docs/runners.md", "go")[0])
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mine.txtar"), []byte(script), 0o600))
	testscript.Run(t, scripts(t, dir))
}

func TestTheDocsExamplesAndLinksHold(t *testing.T) {
	require.Equal(t, read(t, root+"/docs/examples/essay.yaml"), blocks(t, root+"/docs/scenarios.md", "yaml")[0])

	oneLine := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	for i, source := range []string{"bench/program/example/bench_test.go", "flowcore/example_test.go"} {
		example := blocks(t, root+"/README.md", "go")[i]
		require.LessOrEqual(t, strings.Count(example, "\n"), 25)
		require.Contains(t, oneLine(read(t, root+"/"+source)), oneLine(example), "it is code that is run")
	}

	for _, page := range pages(t) {
		for _, m := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(read(t, page), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), m[1]))
			require.NoError(t, err, page)
		}
	}
}
