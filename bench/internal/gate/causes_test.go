package gate

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

const code = `package p
func Small() { work(1) }
func Large() { work(1) }
func Caller() { Large() }
`

// profileOf takes stacks, the innermost frame first, with their numbers of samples. Those of package p are in the code.
func profileOf(text string, counts map[string]int64) sideProfile {
	p := &profile.Profile{Period: 1, SampleType: []*profile.ValueType{{Type: "cpu"}, {Type: "alloc_objects"}}}
	for stack, count := range counts {
		location := &profile.Location{}
		for name := range strings.FieldsSeq(stack) {
			line := profile.Line{Function: &profile.Function{Name: name, Filename: "/go/other.go"}}
			if own, isOwn := strings.CutPrefix(name, "m/p."); isOwn {
				before, _, _ := strings.Cut(text, "func "+own)
				line.Function.Filename = "/buildDir/p/p.go"
				line.Line = int64(1 + strings.Count(before, "\n"))
			}
			location.Line = append(location.Line, line)
		}
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{count, count}})
	}
	return sideProfile{Profile: p, Scale: 1, Folders: map[string]string{"/buildDir/p": "p"}, Read: func(string) []byte { return []byte(text) }}
}

func ofTime(before, after sideProfile, slowdown float64) []verdict.Cause {
	return timeCauses([]sideProfile{before}, []sideProfile{after}, slowdown).Causes
}

func TestMoreProfilesTurnAGuessIntoAFigure(t *testing.T) {
	before := []sideProfile{profileOf(code, map[string]int64{"m/p.Large": 140, "m/p.Small": 10})}
	after := []sideProfile{profileOf(code, map[string]int64{"m/p.Large": 140, "m/p.Small": 19})}
	found := timeCauses(before, after, 9)
	require.False(t, found.Sure)
	require.Nil(t, found.Causes[0].Growth)
	found = timeCauses(slices.Repeat(before, 6), slices.Repeat(after, 6), 9)
	require.True(t, found.Sure)
	require.False(t, found.OffCPU)
	require.Equal(t, "p.Small", found.Causes[0].Function)
	require.InDelta(t, 9, *found.Causes[0].Growth, 1e-9)
}

func TestGrowthIsChargedToTheRepositorysOwnFunction(t *testing.T) {
	before := profileOf(code, map[string]int64{"m/p.Large": 100, "m/p.Small": 5})
	after := profileOf("\n"+code, map[string]int64{
		"m/p.Large": 102, "m/p.Small": 5, "runtime.mallocgc a/b.Sort[go.shape.x/y.T] m/p.Small": 50, "runtime.gcBgMarkWorker": 60,
	})
	require.Equal(t, []verdict.Cause{
		{Function: "p.Small", File: "p/p.go", Line: 3, Growth: new(50.0), Unit: samples.Wall, Callee: "b.Sort"},
		{Function: "runtime.gcBgMarkWorker", Growth: new(60.0), Unit: samples.Wall},
	}, ofTime(before, after, 100))
}

func TestASmallGrowthIsAGuessThatFollowsTheEdit(t *testing.T) {
	before := profileOf(code, map[string]int64{"m/p.Large": 100, "m/p.Small": 50})
	edited := strings.Replace(code, "Small() { work(1)", "Small() { work(2)", 1)
	causes := ofTime(before, profileOf(edited, map[string]int64{"m/p.Large": 104, "m/p.Small": 53}), 7)
	require.Equal(t, []verdict.Cause{{Function: "p.Small", File: "p/p.go", Line: 2, Unit: samples.Wall, Edited: true}}, causes)
}

func TestAnEditedCallerIsNamed(t *testing.T) {
	edited := strings.Replace(code, "{ Large() }", "{ Large(); Large() }", 1)
	causes := memoryCauses(profileOf(code, map[string]int64{"m/p.Large m/p.Caller": 2}),
		profileOf(edited, map[string]int64{"m/p.Large m/p.Caller": 4, "testing.(*B).launch": 90, "m/p.Small runtime.main": 50}), samples.Allocs, 3)
	require.Len(t, causes, 1)
	require.Equal(t, "p.Caller", causes[0].EditedCaller)
	require.InDelta(t, 3, *causes[0].Growth, 1e-9, "the measured growth, of which the profile saw only a part")
}

func TestALongerWaitBlamesNoFunction(t *testing.T) {
	for name, counts := range map[string][2]map[string]int64{
		"the same work":         {{"m/p.Large": 20}, {"m/p.Large": 20}},
		"an idle scheduler":     {{}, {"runtime.futex runtime.findRunnable runtime.mcall": 9}},
		"a scheduler that grew": {{"m/p.Large": 5}, {"m/p.Large": 6, "runtime.findRunnable runtime.mcall": 20}},
		"a few stray samples":   {{}, {"time.Sleep m/p.Small": 3, "runtime.sysmon runtime.mstart": 4}},
	} {
		found := timeCauses([]sideProfile{profileOf(code, counts[0])}, []sideProfile{profileOf(code, counts[1])}, 150)
		require.Empty(t, found.Causes, name)
		require.True(t, found.OffCPU, name)
	}
}

func TestAPackageIsNotNamedAfterItsVersion(t *testing.T) {
	require.Equal(t, "xxhash.(*Digest).Write", short("example.com/xxhash/v2.(*Digest).Write"))
	require.Equal(t, "yaml.Marshal", short("example.com/yaml%2ev3.Marshal"))
}

func TestABusyMachineDoesNotHideAFunction(t *testing.T) {
	before := profileOf(code, map[string]int64{"m/p.Large": 1})
	after := profileOf(code, map[string]int64{"m/p.Large": 20, "runtime.findRunnable runtime.mcall": 8})
	found := timeCauses([]sideProfile{before}, []sideProfile{after}, 150)
	require.Len(t, found.Causes, 1)
	require.Equal(t, "p.Large", found.Causes[0].Function)
	require.True(t, found.OffCPU, "the profiles cannot tell this from a wait beside the work")
}

func TestPreemptionIsNoCallee(t *testing.T) {
	before := profileOf(code, map[string]int64{"m/p.Large": 1})
	for _, frames := range []string{"runtime.asyncPreempt2 runtime.asyncPreempt", "runtime.newstack runtime.morestack", "runtime.newstack"} {
		causes := ofTime(before, profileOf(code, map[string]int64{frames + " m/p.Large": 50}), 49)
		require.Equal(t, []verdict.Cause{{Function: "p.Large", File: "p/p.go", Line: 3, Growth: new(49.0), Unit: samples.Wall}}, causes)
	}
}
