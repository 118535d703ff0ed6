package cli_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

var sdks = flag.Bool("sdks", false, "also run the programs that need a provider's SDK, which takes minutes to compile")

// TestReleased checks what each release promised: a program that follows its user docs keeps
// working, and the files that it stored still open. All else may change.
//
// A folder in testdata/released holds what one release's docs showed, as scripts that use the
// working tree as a user would. If one fails, mend the product and not the script. The exception
// is a deliberate break that docs/changelog.md explains: apply its upgrade step, and say so there.
// The Go files are inside the scripts so that no tool that renames things can reach them.
//
// For the next release, add a folder named after its commit. Give it what that release's docs
// show for the first time, and a sample of each stored file, written by that release's own code.
func TestReleased(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/released/*")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		release := filepath.Base(folder)
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("Release %s promised this to its users. Put it back, or see the comment on TestReleased.", release)
				}
			})
			params := scripts(t, folder)
			params.Cmds["promised"] = promised
			testscript.Run(t, params)
		})
	}
}

// module DIR makes the script's folder a module that imports the checkout. It requires what the
// checkout's module in DIR does, so that nothing more is downloaded or compiled.
func userModule(ts *testscript.TestScript, _ bool, args []string) {
	const flowbench = "github.com/flowbench/flowbench"
	checkout := ts.Getenv("ROOT")
	dir := filepath.Join(checkout, args[0])
	ts.Check(ts.Exec("cp", dir+"/go.mod", dir+"/go.sum", "."))
	ts.Check(ts.Exec("go", "mod", "edit", "-module", "example.com/user",
		"-require", flowbench+"@v0.0.0", "-replace", flowbench+"="+checkout))
}

// promised KIND NAME... checks that the last command's output has each name as a whole word.
// For the kind json-key, a name is a path and a type, such as rows[].exact:bool.
func promised(ts *testscript.TestScript, _ bool, args []string) {
	kind := args[0]
	output := ts.ReadFile("stdout")
	switch kind {
	case "flag":
		output = strings.Join(flagDefinition.FindAllString(output, -1), "\n")
	case "unit":
		output = strings.Join(resultLine.FindAllString(output, -1), "\n")
	case "json-key":
		var document any
		ts.Check(json.Unmarshal([]byte(output), &document))
		output = strings.Join(jsonPaths("", document), "\n")
	}

	var lost []string
	for _, name := range args[1:] {
		if !regexp.MustCompile(`(?m)(^|\s)\.?` + regexp.QuoteMeta(name) + `,?(\s|$)`).MatchString(output) {
			lost = append(lost, name)
		}
	}
	if len(lost) > 0 {
		ts.Fatalf("the docs promised the %s %s, which is gone", kind, strings.Join(lost, ", "))
	}
}

// A flag counts where --help lists it, and a unit where a result reports it. A mention is not enough.
var (
	flagDefinition = regexp.MustCompile(`(?m)^(  -\w, | {6})--[\w-]+`)
	resultLine     = regexp.MustCompile(`(?m)^Benchmark.*`)
)

// jsonPaths returns the path and the type of a value, and of each value inside it.
func jsonPaths(path string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		paths := []string{path + ":object"}
		for key, inner := range value {
			paths = append(paths, jsonPaths(path+"."+key, inner)...)
		}
		return paths
	case []any:
		paths := []string{path + ":list"}
		for _, item := range value {
			paths = append(paths, jsonPaths(path+"[]", item)...)
		}
		return paths
	case float64:
		return []string{path + ":number"}
	default:
		return []string{fmt.Sprintf("%s:%T", path, value)}
	}
}
