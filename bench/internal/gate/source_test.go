package gate

import (
	"go/format"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyCommentsAndSpacingLeaveTheCodeTheSame(t *testing.T) {
	const file = "package p\n\nfunc F() string {\n\treturn `a // b`\n}\n"
	require.True(t, sameCode([]byte(file), []byte("// Doc.\npackage p\n/* x */ func F() string { // why\n return `a // b`\n}")))
	for _, other := range []string{
		"",
		strings.Replace(file, "// b", "// c", 1),
		strings.Replace(file, "func", "//go:noinline\nfunc", 1),
		strings.Replace(file, "return ", "return\n", 1),
		"//go:build linux\n\n" + file,
	} {
		require.False(t, sameCode([]byte(file), []byte(other)), other)
	}
	const cgo = "package p\n\n// #define N 1\nimport \"C\"\n"
	require.False(t, sameCode([]byte(cgo), []byte(strings.Replace(cgo, "1", "2", 1))))
}

const tests = `package p

import (
	_ "embed"
	"math/rand/v2"
	"testing"
)

import "strings"

//go:embed input.txt
var input string

type fixture struct{}

func (fixture) String() string { return input[:size] }

const size = 10

func BenchmarkA(b *testing.B) { use(fixture{}, rand.Int()) }

// TestB is a test.
func TestB(t *testing.T) { newAPI(strings.Fields("x")) }
`

func parseTests(text string) *testFiles {
	return parseTestFiles(map[string][]byte{"a_test.go": []byte(text)})
}

func TestABenchmarkIsEditedThroughAllThatItUses(t *testing.T) {
	sameAfter := func(from, to string) bool {
		require.Contains(t, tests, from)
		return sameBenchmark(parseTests(tests), parseTests(strings.Replace(tests, from, to, 1)), "BenchmarkA")
	}
	require.True(t, sameAfter(`"x"`, `"y"`))
	require.True(t, sameAfter("func BenchmarkA", "// New words.\nfunc BenchmarkA"))
	require.False(t, sameAfter("size = 10", "size = 1"), "by way of a method that it never names")
	require.False(t, sameAfter("input.txt", "small.txt"))
	require.False(t, sameAfter("// TestB", "func init() {}\n// TestB"))
}

func TestOnlyKeepsWhatABenchmarkNeedsOnItsLines(t *testing.T) {
	names := map[string]string{"math/rand/v2": "rand", "testing": "testing", "strings": "strings"}
	text := parseTests(tests).only([]string{"BenchmarkA"}, names)["a_test.go"]
	require.Equal(t, strings.Index(tests, "func BenchmarkA"), strings.Index(string(text), "func BenchmarkA"))

	formatted, err := format.Source(text)
	require.NoError(t, err)
	want, _, _ := strings.Cut(strings.Replace(tests, "import \"strings\"\n\n", "", 1), "\n// TestB")
	require.Equal(t, want, string(formatted))
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{tests, "", "package", "package p; func (", "package p; import ("} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		require.Len(t, parseTests(text).only(nil, nil)["a_test.go"], len(text))
	})
}
