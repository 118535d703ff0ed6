package codemap_test

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/codemap"
)

type files = map[string]string

func sum(text string) string    { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
func blob(text string) []byte   { return fmt.Appendf(nil, "blob %d\x00%s", len(text), text) }
func blobID(text string) string { return fmt.Sprintf("%x", sha1.Sum(blob(text))) }

func treeOf(contents files) fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range contents {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

func check(t *testing.T, index codemap.Index, tree fs.FS) codemap.Report {
	t.Helper()
	report, err := codemap.Check(t.Context(), index, tree, codemap.Scope{})
	require.NoError(t, err)
	return report
}

func TestFreshnessAndCoverage(t *testing.T) {
	tree := treeOf(files{"a.go": "a", "sub/b.go": "b", "c.py": "c", "README.md": "r", "vendor/v.go": "v", ".git/h.sh": "h"})
	a := sum("a")
	b := sum("b")
	blake := func(text string) string { return fmt.Sprintf("%x", sha512.Sum512_256([]byte(text))) }
	for name, c := range map[string]struct {
		index         codemap.Index
		want, warning string
	}{
		"all":                {codemap.Index{Files: files{"a.go": a, "sub/b.go": b, "c.py": sum("c")}, Whole: true}, "current full", ""},
		"only Go":            {codemap.Index{Files: files{"./a.go": a, `.\sub\b.go`: b}}, "current partial", ""},
		"whole, and a new":   {codemap.Index{Files: files{"a.go": a, "sub/b.go": b}, Whole: true}, "behind partial", ""},
		"changed":            {codemap.Index{Files: files{"a.go": a, "sub/b.go": a, "c.py": a}}, "behind full", ""},
		"removed":            {codemap.Index{Files: files{"a.go": a, "sub/b.go": a, "gone.go": ""}}, "diverged partial", ""},
		"out of scope":       {codemap.Index{Files: files{"a.go": a, "README.md": a, "vendor/x.go": a}}, "current low", ""},
		"empty":              {codemap.Index{Whole: true}, "unknown none", "has no files"},
		"nothing counts":     {codemap.Index{Files: files{"README.md": sum("r")}}, "unknown unknown", "check Index.Root and the Scope"},
		"no hash":            {codemap.Index{Files: files{"a.go": a, "c.py": ""}}, "unknown partial", `"c.py": the hash is missing`},
		"no hash, a change":  {codemap.Index{Files: files{"a.go": a, "sub/b.go": a, "c.py": ""}}, "behind full", "the hash is missing"},
		"short hash":         {codemap.Index{Files: files{"a.go": a[:12]}}, "unknown low", "is not SHA-256"},
		"other prefix":       {codemap.Index{Files: files{"a.go": "blake3:" + a}}, "unknown low", "is not SHA-256"},
		"wrong prefix":       {codemap.Index{Files: files{"a.go": "md5:" + a}}, "unknown low", "is not SHA-256"},
		"other algorithm":    {codemap.Index{Files: files{"a.go": blake("a"), "c.py": blake("c")}}, "unknown partial", "the algorithm is another"},
		"named, all changed": {codemap.Index{Files: files{"a.go": "sha256:" + b}}, "behind low", "no file with contents matches"},
		"twice, alike":       {codemap.Index{Files: files{"a.go": a, "./a.go": "SHA256:" + a}}, "current low", ""},
		"twice, unlike":      {codemap.Index{Files: files{"a.go": a, "./a.go": b}}, "unknown low", "path twice"},
		"absolute":           {codemap.Index{Files: files{"/.w/app/a.go": a, "/.w/app/sub/b.go": b}}, "unknown unknown", `Root to "/.w/app"`},
		"with a root":        {codemap.Index{Files: files{`C:\app\a.go`: a, `C:\apple\z.go`: a}, Root: `C:\app\`}, "current low", ""},
		"from above":         {codemap.Index{Files: files{"app/a.go": a, "app/c.py": a, "a.go": b}}, "unknown unknown", `Root to "app"`},
		"from below":         {codemap.Index{Files: files{"b.go": b}}, "unknown unknown", `of the folder "sub"`},
		"another tree":       {codemap.Index{Files: files{"z.go": a}}, "unknown unknown", "none of the index's files"},
		"leads out":          {codemap.Index{Files: files{"a.go": a, "../z.go": a}}, "unknown low", "leads out of the tree"},
	} {
		t.Run(name, func(t *testing.T) {
			report := check(t, c.index, tree)
			labels := report.Labels()
			require.Equal(t, c.want, labels["freshness"]+" "+labels["coverage"])
			require.Equal(t, labels["freshness"], labels["context"])
			if c.warning == "" {
				require.Empty(t, report.Warnings)
			} else {
				require.Contains(t, strings.Join(report.Warnings, "\n"), c.warning)
			}
		})
	}
}

func TestTheReportHasTheExactFigures(t *testing.T) {
	index := codemap.Index{Files: files{"a.go": sum("a"), "b.go": sum("old"), "gone.go": sum("g"), "go.mod": ""}}
	require.Equal(t, codemap.Report{
		Freshness: codemap.Diverged,
		Coverage:  codemap.Coverage{Indexed: 2, Files: 3},
		Languages: map[string]codemap.Coverage{"go": {Indexed: 2, Files: 2}, "rust": {Files: 1}},
		Changed:   []string{"b.go"},
		Added:     []string{"new.rs"},
		Removed:   []string{"gone.go"},
		Ignored:   1,
	}, check(t, index, treeOf(files{"a.go": "a", "b.go": "b", "new.rs": "n"})))
}

func TestEachKindOfHashIsUnderstood(t *testing.T) {
	// One of the three puts a CR at the very end of the first chunk that is read.
	for pad := range 3 {
		text := strings.Repeat("x", pad) + strings.Repeat("y\n", 50_000) + "\r"
		for _, hash := range []string{
			sum(text), "sha256:" + strings.ToUpper(sum(text)), blobID(text), "git:" + blobID(text),
			fmt.Sprintf("%x", sha256.Sum256(blob(text))),
			fmt.Sprintf("SHA-1:%X", sha1.Sum([]byte(text))), fmt.Sprintf(" %x\n", md5.Sum([]byte(text))),
		} {
			index := codemap.Index{Files: files{"a.go": hash, "b.go": hash, "crlf.go": hash}}
			report := check(t, index, treeOf(files{"a.go": text, "b.go": text + "z", "crlf.go": strings.ReplaceAll(text, "\n", "\r\n")}))
			require.Equal(t, []string{"b.go"}, report.Changed, hash)
			require.Empty(t, report.Warnings, hash)
		}
	}
}

func TestAPathThatGitHasQuotedIsFound(t *testing.T) {
	index := codemap.Index{Files: files{`"\303\251.go"`: blobID("old"), "a.go": blobID("a")}}
	require.Equal(t, []string{"é.go"}, check(t, index, treeOf(files{"é.go": "new", "a.go": "a"})).Changed)
}

func TestATreeThatIsASmallPartOfTheIndexIsNotDiverged(t *testing.T) {
	index := codemap.Index{Files: files{"doc.go": sum("top"), "lib/doc.go": sum("d"), "lib/a.go": sum("a")}}
	for i := range 20 {
		index.Files[fmt.Sprintf("cmd/%d.go", i)] = sum("c")
	}
	tree := treeOf(files{"doc.go": "d", "a.go": "a"})
	report := check(t, index, tree)
	require.Equal(t, codemap.Unknown, report.Freshness)
	require.Contains(t, report.Warnings[0], `set Index.Root to "lib"`)
	index.Root = "lib"
	require.Equal(t, codemap.Current, check(t, index, tree).Freshness)
}

func TestAnEmptyFileProvesNoAlgorithm(t *testing.T) {
	trimmed := codemap.Index{Files: files{"__init__.py": sum(""), "a.py": sum("pass")}}
	report := check(t, trimmed, treeOf(files{"__init__.py": "", "a.py": "pass\n"}))
	require.Equal(t, codemap.Unknown, report.Freshness)
	require.Empty(t, report.Changed)
}

func TestTheBucketsNeverRoundToAllOrNothing(t *testing.T) {
	for indexed, want := range map[int]string{0: "none", 1: "low", 499: "low", 500: "partial", 899: "partial", 900: "high", 999: "high", 1000: "full"} {
		require.Equal(t, want, codemap.Coverage{Indexed: indexed, Files: 1000}.String())
	}
}

func TestTheCallerSaysWhichFilesCount(t *testing.T) {
	scope := codemap.Scope{
		Language: func(string) string { return "any" },
		Skip:     func(folder string) bool { return folder == "sub/gen" },
	}
	index := codemap.Index{Files: files{"vendor/README": sum("r"), "sub/gen/deep/gone.go": ""}, Whole: true}
	report, err := codemap.Check(t.Context(), index, treeOf(files{"vendor/README": "r", "sub/gen/a.go": "a"}), scope)
	require.NoError(t, err)
	require.Equal(t, files{"context": "current", "freshness": "current", "coverage": "full", "coverage.any": "full"}, report.Labels())
}

// guarded is a tree that asks before it opens anything.
type guarded struct {
	tree fs.FS
	ask  func(name string) error
}

func (g guarded) Open(name string) (fs.File, error) {
	if err := g.ask(name); err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return g.tree.Open(name)
}

func TestWhatCannotBeReadIsNeverCurrent(t *testing.T) {
	index := codemap.Index{Files: files{"a.go": sum("a"), "sub/b.go": sum("b")}}
	for denied, coverage := range map[string]string{"sub/b.go": "full", "sub": "unknown"} {
		report := check(t, index, guarded{treeOf(files{"a.go": "a", "sub/b.go": "b"}), func(name string) error {
			if name == denied {
				return fs.ErrPermission
			}
			return nil
		}})
		require.Equal(t, codemap.Unknown, report.Freshness)
		require.Equal(t, coverage, report.Coverage.String())
		require.Equal(t, []string{"sub/b.go"}, report.Unchecked)
		require.Contains(t, strings.Join(report.Warnings, "\n"), "permission denied")
	}

	report, err := codemap.Check(t.Context(), index, guarded{ask: func(string) error { return fs.ErrNotExist }}, codemap.Scope{})
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.Equal(t, files{"context": "unknown", "freshness": "unknown", "coverage": "unknown"}, report.Labels())
}

func TestACancelledCheckStops(t *testing.T) {
	for _, cancelAt := range []string{".", "a.go"} {
		ctx, cancel := context.WithCancel(t.Context())
		tree := guarded{treeOf(files{"a.go": "a", "b.go": "b"}), func(name string) error {
			require.NotEqual(t, "b.go", name)
			if name == cancelAt {
				cancel()
			}
			return nil
		}}
		_, err := codemap.Check(ctx, codemap.Index{Files: files{"a.go": sum("a"), "b.go": sum("b")}}, tree, codemap.Scope{})
		require.ErrorIs(t, err, context.Canceled)
		cancel()
	}
}
