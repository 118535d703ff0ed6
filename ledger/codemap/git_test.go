package codemap_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/codemap"
)

// repository writes the files into a new repository, and tracks none of them.
func repository(t *testing.T, contents files) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, treeOf(contents)))
	git(t, dir, "init", "--template=")
	return dir
}

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "git", slices.Concat([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args)...).CombinedOutput()
	require.NoError(t, err, string(out))
}

// counted returns the files that count, which an empty index lacks.
func counted(t *testing.T, tree fs.FS) []string {
	t.Helper()
	return check(t, codemap.Index{}, tree).Added
}

func TestIgnoreFilesAreReadAsGitReadsThem(t *testing.T) {
	const names = "a.go|b.go|1.go|]x.go|#c.go|!d.go|éé.go|sp ace.go|dist/a.go|dist/keep.go|dist.go/x.go|tail /a.go|" +
		"src/a.go|src/dist/b.go|src/gen/a.pb.go|src/gen/deep/b.go|src/x/gen/a.go"
	for _, rules := range []string{
		"dist", "dist/", "/dist", "dist/*\n!dist/keep.go", "dist/\n!dist/keep.go", "*.go/", "src/*.go", "src/**/a.go", "**/gen", "src/gen/**",
		"src/**/", "s**c", "*\n!*/\n!a.go", "/*\n!/src", "?.go", "[ab].go", "[!a].go", "[[:digit:]].go", "[]]x.go", "[a.go", "[!", "#c.go", `\#c.go`,
		`\!d.go`, "a.go  ", `tail\ `, "sp ace.go", "\ufeffa.go\r\nb.go\r\n", "/", "!", "*.pb.go", "gen/a.go", "a.go\n!src/a.go",
	} {
		for _, file := range []string{".gitignore", "src/.gitignore", ".git/info/exclude"} {
			contents := files{file: rules, "src/x/.gitignore": "!a.go"}
			for name := range strings.SplitSeq(names, "|") {
				contents[name] = "x"
			}
			require.Equal(t, counted(t, os.DirFS(repository(t, contents))), counted(t, treeOf(contents)), "%q in %s", rules, file)
		}
	}
}

func TestIgnoredFilesAreNotMissingFromAnIndex(t *testing.T) {
	tree := treeOf(files{".gitignore": "out/", "a.go": "a", "out/b.js": "b", "out/c.js": "c"})
	index := codemap.Index{Whole: true, Files: files{"a.go": sum("a")}}
	report := check(t, index, tree)
	require.Equal(t, codemap.Current, report.Freshness)
	require.Equal(t, codemap.Coverage{Indexed: 1, Files: 1}, report.Coverage)
	require.Empty(t, report.Warnings)

	report, err := codemap.Check(t.Context(), index, tree, codemap.Scope{IncludeIgnored: true})
	require.NoError(t, err)
	require.Equal(t, []string{"out/b.js", "out/c.js"}, report.Added)

	index.Files["out/b.js"] = sum("before")
	report = check(t, index, tree)
	require.Equal(t, []string{"out/b.js"}, report.Changed, "what the index has is checked")
	require.Equal(t, codemap.Coverage{Indexed: 1, Files: 1}, report.Coverage)
}

func TestGitKnowsWhatIsTracked(t *testing.T) {
	dir := repository(t, files{".gitignore": "gen/\ntmp/", "app/a.go": "a", "app/new.go": "n", "app/gen/kept.go": "k", "app/gen/made.go": "m", "tmp/t.go": "t"})
	git(t, dir, "add", "--force", ".gitignore", "app/a.go", "app/gen/kept.go")
	git(t, dir, "commit", "-m", "first")
	worktree := filepath.Join(t.TempDir(), "w")
	git(t, dir, "worktree", "add", worktree)
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer root.Close()

	t.Setenv("GIT_DIR", t.TempDir()) // as in a hook of another repository
	require.Equal(t, []string{"app/a.go", "app/gen/kept.go", "app/new.go"}, counted(t, root.FS()))
	require.Equal(t, []string{"a.go", "gen/kept.go", "new.go"}, counted(t, os.DirFS(filepath.Join(dir, "app"))))
	require.Equal(t, []string{"app/a.go", "app/gen/kept.go"}, counted(t, os.DirFS(worktree)))
	require.Equal(t, []string{"t.go"}, counted(t, os.DirFS(filepath.Join(dir, "tmp"))), "a tree that is ignored as a whole stands alone")

	t.Setenv("PATH", "")
	report := check(t, codemap.Index{Files: files{"app/a.go": sum("a")}}, os.DirFS(dir))
	require.Equal(t, []string{"app/new.go"}, report.Added)
	require.Len(t, report.Warnings, 1)
	require.Contains(t, report.Warnings[0], "could not ask git")
}

func TestASubmoduleCountsIfTheIndexHasAFileInIt(t *testing.T) {
	library := repository(t, files{".gitignore": "made.go", "b.go": "b", "c.go": "c"})
	git(t, library, "add", ".")
	git(t, library, "commit", "-m", "first")
	dir := repository(t, files{".gitignore": "c.go", "a.go": "a"})
	git(t, dir, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "lib", "made.go"), nil, 0o600))

	index := codemap.Index{Whole: true, Files: files{"a.go": sum("a")}}
	report := check(t, index, os.DirFS(dir))
	require.Equal(t, codemap.Current, report.Freshness)
	require.Equal(t, []string{"lib"}, report.Submodules)

	index.Files["lib/b.go"] = sum("b")
	report = check(t, index, os.DirFS(dir))
	require.Equal(t, []string{"lib/c.go"}, report.Added)
	require.Empty(t, report.Submodules)
}

func TestEveryRepositoryInAPlainFolderCounts(t *testing.T) {
	tree := treeOf(files{"one/.git/info/exclude": "b.go", "one/a.go": "a", "one/b.go": "b", "two/.git/HEAD": "", "two/b.go": "b"})
	require.Equal(t, []string{"one/a.go", "two/b.go"}, counted(t, tree))
}

func TestARepositorysMonitorIsNotRun(t *testing.T) {
	dir := repository(t, files{"a.go": "a"})
	git(t, dir, "add", ".")
	git(t, dir, "config", "core.fsmonitor", "touch ran; false")
	require.Equal(t, []string{"a.go"}, counted(t, os.DirFS(dir)))
	require.NoFileExists(t, filepath.Join(dir, "ran"))
}
