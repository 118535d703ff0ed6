package cli_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench/internal/cli"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// leakChecked runs the tests, and fails if a goroutine outlives them.
type leakChecked struct{ *testing.M }

func (m leakChecked) Run() int {
	code := m.M.Run()
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func TestMain(m *testing.M) {
	testscript.Main(leakChecked{m}, map[string]func(){
		"flowbench": func() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) },
	})
}

// scripts returns the settings for the scripts in a folder. $ROOT is the checkout.
func scripts(t *testing.T, dir string) testscript.Params {
	t.Helper()
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	names := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOFLAGS", "GOTOOLCHAIN"}
	values, err := exec.CommandContext(t.Context(), "go", append([]string{"env"}, names...)...).Output()
	require.NoError(t, err)
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			for i, value := range strings.Split(string(values), "\n")[:len(names)] {
				env.Setenv(names[i], value)
			}
			env.Setenv("ROOT", root)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "replace": replace, "await": await, "commit": commit, "printed": printed,
			"agent": agent, "shows": shows, "module": userModule, "standin": standIn,
		},
		Condition: func(name string) (bool, error) {
			return name == "sdks" && *sdks || name == "commands" && canRunCommands(), nil
		},
	}
}

// canRunCommands reports whether this machine has virtual time, and the programs that the scripts run in it. CI must have them.
func canRunCommands() bool {
	isMissing := func(program string) bool {
		_, err := exec.LookPath(program)
		return err != nil
	}
	return os.Getenv("CI") != "" || !slices.ContainsFunc([]string{"node", "python3", "curl"}, isMissing) && runtime.GOOS+"/"+runtime.GOARCH == "linux/amd64"
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scripts(t, "testdata/script"))
}

// agent copies the program in testdata/agent here, as a module. Its calls are addressed to a real
// listener, and the script fails if any arrives.
func agent(ts *testscript.TestScript, _ bool, _ []string) {
	checkout := ts.Getenv("ROOT")
	ts.Check(os.CopyFS(ts.MkAbs("."), os.DirFS(filepath.Join(checkout, "bench/internal/cli/testdata/agent"))))
	ts.Check(ts.Exec("cp", checkout+"/go.mod", checkout+"/go.sum", "."))
	const module = "github.com/flowbench/flowbench"
	ts.Check(ts.Exec("go", "mod", "edit", "-module", "agent", "-require", module+"@v0.0.0", "-replace", module+"="+checkout))
	ts.Check(os.WriteFile(ts.MkAbs(".gitignore"), []byte(".tmp\n*.txt\n"), 0o600))

	var requests atomic.Int64
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	ts.Setenv("LISTENER", listener.URL)
	ts.Defer(func() {
		listener.Close()
		if n := requests.Load(); n > 0 {
			ts.Fatalf("%d requests left the simulation", n)
		}
	})
}

// standin FILE serves a scenario on loopback in place of a real provider, and sets $STANDIN to its address.
func standIn(ts *testscript.TestScript, _ bool, args []string) {
	scenario, err := fixtures.LoadProgram(ts.MkAbs(args[0]))
	ts.Check(err)
	simulated, err := provider.New(scenario, provider.Options{Speed: 1})
	ts.Check(err)
	server := httptest.NewServer(simulated)
	ts.Defer(server.Close)
	ts.Setenv("STANDIN", server.URL)
}

// exits CODE COMMAND... runs a command and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}

// commit MESSAGE commits all the files, in a new repository if this folder has none.
func commit(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("git", "-c", "init.defaultBranch=main", "init", "-q"))
	ts.Check(ts.Exec("git", "add", "-A"))
	ts.Check(ts.Exec("git", "commit", "-q", "--allow-empty", "-m", strings.Join(args, "\n\n")))
}

// printed CODE HEADING runs the shell command that the last one printed under a heading, and checks its exit code.
func printed(ts *testscript.TestScript, _ bool, args []string) {
	_, after, found := strings.Cut(ts.ReadFile("stdout"), args[1]+"\n")
	if !found {
		ts.Fatalf("the output has no %q", args[1])
	}
	command, _, _ := strings.Cut(after, "\n\n")
	exits(ts, false, []string{args[0], "sh", "-c", command})
}

// await PATTERN waits for a file to appear. With !, it waits for the end of the
// process whose id is in that file.
func await(ts *testscript.TestScript, gone bool, args []string) {
	for range 6000 {
		if gone {
			pid, err := strconv.Atoi(ts.ReadFile(args[0]))
			ts.Check(err)
			stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
			if syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ") {
				return
			}
		} else if found, _ := filepath.Glob(ts.MkAbs(args[0])); len(found) > 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	ts.Fatalf("waited a minute for %s", args[0])
}
