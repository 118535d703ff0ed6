package flowcore_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	goBlock     = regexp.MustCompile("(?s)```go\n(.*?)```")
	exampleFunc = regexp.MustCompile(`(?s)\nfunc Example\w*\(\) \{\n(.*?)\n\}\n`)
)

// go test checks an Example's output. This ties the manual to those Examples.
func TestEachCodeBlockInTheManualIsAWholeExample(t *testing.T) {
	var examples []string
	for _, pattern := range []string{"example*_test.go", "../ledger/example*_test.go", "../ledger/prices/*_test.go"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, file := range files {
			examples = append(examples, findAll(t, file, exampleFunc)...)
		}
	}
	for _, page := range []string{"../docs/flowcore.md", "../docs/service.md", "../docs/prices.md"} {
		blocks := findAll(t, page, goBlock)
		require.NotEmpty(t, blocks)
		for _, block := range blocks {
			require.Contains(t, block, "// Output:", "go test does not run an Example that has none")
			require.Contains(t, examples, block)
		}
	}
}

// findAll returns the first group of each match in a file, whatever its indentation.
func findAll(t *testing.T, file string, pattern *regexp.Regexp) []string {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(string(data), -1) {
		found = append(found, strings.Join(strings.Fields(match[1]), " "))
	}
	return found
}
