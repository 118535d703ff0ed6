package gate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
)

func TestEveryKey(t *testing.T) {
	f, err := parseConfig("f", []byte("\ufeff"+`threshold: 5 %
thresholds:
  - {bench: Parse/large, unit: ns/op, threshold: 10}
  - {unit: B/op, threshold: off}
ceilings:
  - {unit: nanousd/op, max: $0.35}
  - {unit: p95-ns/first-output, max: 1.5 s}
  - {unit: calls/op, max: 1200}
exclude: [Flaky|Slow, Huge]
exclude_packages: ./examples/...
flags:
  - -tags a,b
  - -ldflags '-X a=b'
setup:
  - go generate ./...
  - make data
`))
	require.NoError(t, err)
	require.InDelta(t, 0.05, f.Threshold, 1e-12)
	require.InDelta(t, 0.1, f.Rules[0].Threshold, 1e-12)
	require.True(t, f.Rules[0].Benchmark.Matches("BenchmarkParse/large/n=1"))
	require.False(t, f.Rules[0].Benchmark.Matches("BenchmarkParse/small"))
	require.Equal(t, verdict.Rule{Unit: "B/op", Off: true}, f.Rules[1])
	require.Equal(t, []verdict.Ceiling{{Unit: "nanousd/op", Max: 35e7}, {Unit: "p95-ns/first-output", Max: 1.5e9}, {Unit: "calls/op", Max: 1200}}, f.Ceilings)
	require.Equal(t, "(Flaky|Slow)", f.Exclude[0].String())
	require.Equal(t, []string{"examples/..."}, f.ExcludePackages)
	require.Equal(t, []string{"-tags", "a,b", "-ldflags", "-X a=b"}, f.TestFlags)
	require.Equal(t, "go generate ./...\nmake data", f.Setup)

	for _, empty := range []string{"", "# nothing\n", "---\n", "exclude:\n"} {
		f, err := parseConfig("f", []byte(empty))
		require.NoError(t, err)
		require.Equal(t, Config{Path: "f", Policy: verdict.Policy{Threshold: verdict.DefaultThreshold}}, f)
	}
}

func TestFaultsGetTheirLineAndAFix(t *testing.T) {
	for text, want := range map[string]string{
		"thresold: 3%":                              `f:2: unknown key "thresold" in the settings; did you mean "threshold"?`,
		"ceilings: {unit: calls/op}":                "f:2: a ceiling needs a unit and a max",
		"ceilings: {unit: nanousd/op, max: 0.35}":   `f:2: max is "0.35"; for nanousd/op, write one such as $0.35`,
		"ceilings: {unit: p95-ns/workflow, max: 8}": `f:2: max is "8", which has no unit; write 8ms or 8s`,
		"ceilings: {unit: calls/op, max: many}":     `f:2: max is "many"; write a number`,
		"setup: b":                                  `f:2: the key "setup" is in the settings twice`,
		"threshold: 0.05":                           "f:2: threshold 0.05 is ambiguous; write 0.05% or 5%",
		"threshold: off":                            `f:2: threshold is "off"; write a percentage`,
		"thresholds:\n- {bench: A}":                 "f:3: this rule has no threshold",
		"thresholds:\n- {name: A, threshold: 1}":    `f:3: unknown key "name" in thresholds; use one of "bench", "unit", "threshold"`,
		"thresholds: 3%":                            "f:2: thresholds must have keys",
		"exclude: ['(']":                            "f:2: error parsing regexp",
		"exclude: ''":                               "f:2: exclude is empty", // it would exclude everything
		"exclude_packages: examples":                `f:2: "examples" is not a folder`,
		"flags: -bench A|B":                         "f:2: \"-bench A|B\" cannot be split",
		"flags: -tags":                              "f:2: the test flag -tags needs a value",
		"exclude: [":                                "f:2: not valid YAML",
	} {
		_, err := parseConfig("f", []byte("setup: a\n"+text))
		require.ErrorContains(t, err, want)
	}
}

func TestTheSearchEndsAtTheTopOfTheCheckout(t *testing.T) {
	outside := t.TempDir()
	top := filepath.Join(outside, "repo")
	require.NoError(t, os.MkdirAll(filepath.Join(top, ".git"), 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(top, "pkg"), 0o700))
	t.Chdir(filepath.Join(top, "pkg"))
	setupFoundAfterWriting := func(path string) (string, error) {
		require.NoError(t, os.WriteFile(path, []byte("setup: found"), 0o600))
		f, err := LoadConfig("")
		return f.Setup, err
	}

	setup, err := setupFoundAfterWriting(filepath.Join(outside, ConfigName))
	require.NoError(t, err)
	require.Empty(t, setup)
	_, err = setupFoundAfterWriting(filepath.Join(top, ".flowbench.yml"))
	require.ErrorContains(t, err, "rename it")
	setup, err = setupFoundAfterWriting(filepath.Join(top, ConfigName))
	require.NoError(t, err)
	require.Equal(t, "found", setup)
}

func TestTrailers(t *testing.T) {
	var o Options
	faults := o.readTrailers([]checkout.Commit{{ID: "0123456789", Message: "Squashed\r\n\r\n" +
		"flowbench-accept: BenchmarkA ns/op # it checks more\r\n\r\n* another commit\r\n\r\n" +
		"Flowbench-Rename: Old -> BenchmarkNew\r\n    Flowbench-Accept: quoted\r\nFlowbench-Accept:\r\n"}})
	require.Equal(t, []verdict.Acceptance{{Benchmark: "BenchmarkA", Unit: "ns/op", Commit: "01234567"}}, o.Trailers)
	require.Equal(t, []rename{{From: "BenchmarkOld", To: "BenchmarkNew"}}, o.renames)
	require.Len(t, faults, 1)
}
