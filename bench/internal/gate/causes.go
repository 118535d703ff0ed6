package gate

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

const (
	mostCauses = 3
	// leastShare of the whole growth makes a function worth naming.
	leastShare = 0.1
)

// memoryCauses returns the functions whose allocations grew, the largest first. The unit is B/op or allocs/op.
// The profiler misses some of the smallest allocations, so it only shares out the growth that was measured.
func memoryCauses(before, after sideProfile, unit string, measured float64) []verdict.Cause {
	sampleType := "alloc_objects"
	if unit == samples.Bytes {
		sampleType = "alloc_space"
	}
	functions := slices.DeleteFunc(charge([]sideProfile{before}, []sideProfile{after}, sampleType, 0), (*function).overhead)
	_, total := totals(functions)
	if total <= 0 {
		return nil
	}
	causes := largest(functions, total, unit)
	for _, c := range causes {
		*c.Growth *= measured / total
	}
	return causes
}

// cpuFindings are what CPU profiles say about a benchmark that takes longer.
type cpuFindings struct {
	Causes []verdict.Cause // the functions whose CPU time grew, the largest first
	OffCPU bool            // most of the added time is not CPU time: the benchmark waits, or the machine is busy
	Sure   bool            // if false, more profiles would help
}

// timeCauses explains a slowdown, which is in ns for one operation. Each side has as many profiles.
func timeCauses(before, after []sideProfile, slowdown float64) cpuFindings {
	tick := float64(after[0].Period) * after[0].Scale / float64(len(after))
	functions := charge(before, after, "cpu", tick)
	// The totals are uncertain by a few samples, which is all that a small slowdown amounts to.
	uncertain := 5 * tick
	_, growth := totals(functions)
	offCPU := growth+uncertain < slowdown/4
	if offCPU {
		// A longer wait by itself adds to the time of Go's scheduler, so only the repository's own code can be a cause.
		functions = slices.DeleteFunc(functions, func(f *function) bool { return f.file == "" })
	}
	whole, growth := totals(functions)
	if whole < uncertain {
		return cpuFindings{OffCPU: true}
	}
	// On a busy machine, any CPU time is a small part of the wall time. So one that has doubled is still a cause.
	if offCPU && growth < whole/2 {
		return cpuFindings{OffCPU: true, Sure: true}
	}
	causes, sure := blame(functions, tick)
	return cpuFindings{Causes: causes, OffCPU: offCPU, Sure: sure}
}

// blame returns the functions that clearly grew or, if none did, the likeliest one.
func blame(functions []*function, tick float64) (causes []verdict.Cause, sure bool) {
	whole, growth := totals(functions)
	total := max(growth, tick)

	clearlyGrew := slices.DeleteFunc(slices.Clone(functions), func(f *function) bool {
		return f.growth() < 3*f.noise(whole)
	})
	if grown := largest(clearlyGrew, total, samples.Wall); len(grown) > 0 {
		return grown, true
	}

	slices.SortStableFunc(functions, func(a, b *function) int {
		return cmp.Compare(b.likelihood(total, whole), a.likelihood(total, whole))
	})
	guess := functions[0].describe(samples.Wall)
	guess.Growth = nil
	guess.Callee = ""
	const sureOdds = 50
	sure = len(functions) == 1 || functions[0].likelihood(total, whole)-functions[1].likelihood(total, whole) > math.Log(sureOdds)
	return []verdict.Cause{guess}, sure
}

// totals returns the functions' sum on the new side, and how much it grew.
func totals(functions []*function) (whole, growth float64) {
	for _, f := range functions {
		whole += f.after
		growth += f.growth()
	}
	return whole, growth
}

// largest describes those with a large share of the total growth. The repository's own come first.
func largest(functions []*function, total float64, unit string) (causes []verdict.Cause) {
	functions = slices.DeleteFunc(functions, func(f *function) bool { return f.growth() <= leastShare*total })
	ownership := func(f *function) int { return min(1, len(f.file)) } // 1 for the repository's own code
	slices.SortStableFunc(functions, func(a, b *function) int {
		return cmp.Or(cmp.Compare(ownership(b), ownership(a)), cmp.Compare(b.growth(), a.growth()))
	})
	for _, f := range functions[:min(len(functions), mostCauses)] {
		causes = append(causes, f.describe(unit))
	}
	return causes
}

// noise is the standard error of a function's growth, as each of two profiles
// draws its samples at random.
func (f *function) noise(whole float64) float64 {
	share := min(1, max(f.before, f.after)/whole)
	return math.Sqrt(2*share*(1-share)*whole*f.tick) + f.tick
}

// likelihood is the logarithm of the odds that this one function accounts for the
// total growth. Before the samples are looked at, a function is as likely as it
// is large, and far likelier if it is the repository's own, or was edited.
func (f *function) likelihood(total, whole float64) float64 {
	odds := f.after / whole
	if f.file != "" {
		odds *= 10
	}
	if f.edited() || f.editedCaller() != "" {
		odds *= 20
	}
	variance := math.Pow(f.noise(whole), 2)
	return math.Log(odds) + total*(f.growth()-total/2)/variance
}

// A sideProfile is one side's pprof profile, with what it takes to read it.
type sideProfile struct {
	*profile.Profile
	Scale float64 // turns its values into those of one operation
	// Folders maps each folder of the repository's own code, as the profile spells it, to its name in the repository.
	Folders map[string]string
	Read    func(name string) []byte // a file of the repository
}

// A frame is one call in a stack. Only one in the repository's own code has a file.
type frame struct {
	function, file string
	line           int
}

// A function is the profile samples that were charged to one function, on both sides.
//
// Each sample is charged to the innermost function of the repository's own code, since that is where
// a maintainer can act: a new call to fmt.Sprintf shows at the call, and not in the allocator.
type function struct {
	name          string
	file          string // "" if it is not the repository's own
	before, after float64
	tick          float64 // the weight of one sample; 0 if every event is recorded

	// These add up the new side less the old.
	lines   map[string]float64 // by a line's text, as an edit moves the numbers
	callees map[string]float64

	numbers map[string]int     // of the lines on the new side, by their text
	weights map[string]float64 // of the same
	callers map[frame]float64  // the own frames above it on the new side
	sources *sources
}

// sources reads each file of each side once.
type sources struct {
	read  [sides]func(name string) []byte
	lines [sides]map[string][][]byte
}

// charge shares the samples of one type out among the functions, and averages over each side's profiles.
func charge(before, after []sideProfile, sampleType string, tick float64) []*function {
	texts := &sources{read: [sides]func(string) []byte{before[0].Read, after[0].Read}, lines: [sides]map[string][][]byte{{}, {}}}
	byName := map[string]*function{}
	named := func(name string) *function {
		if byName[name] == nil {
			byName[name] = &function{
				name: name, sources: texts, tick: tick,
				lines: map[string]float64{}, callees: map[string]float64{},
				numbers: map[string]int{}, weights: map[string]float64{}, callers: map[frame]float64{},
			}
		}
		return byName[name]
	}
	for side, profiles := range [][]sideProfile{before, after} {
		for _, p := range profiles {
			column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == sampleType })
			for _, sample := range p.Sample {
				stack := p.stack(sample)
				at := owner(stack)
				if column >= 0 && at >= 0 && !untimed(stack, at) {
					value := float64(sample.Value[column]) * p.Scale / float64(len(profiles))
					named(stack[at].function).add(side, stack, at, value)
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *function) int { return cmp.Compare(a.name, b.name) })
}

// owner returns the index of the frame that a sample is charged to, or -1 for an empty stack.
// Work with none of the repository's code in it, such as collecting garbage, goes by where it started.
func owner(stack []frame) int {
	if own := slices.IndexFunc(stack, func(f frame) bool { return f.file != "" }); own >= 0 {
		return own
	}
	return len(stack) - 1
}

// untimed reports whether a sample is of b.Run or its like, or of the main goroutine, where init and TestMain run.
func untimed(stack []frame, own int) bool {
	return own > 0 && strings.HasPrefix(stack[own-1].function, "testing.(*B).") || stack[len(stack)-1].function == "runtime.main"
}

// stack returns a sample's frames, the innermost first, and inlined ones too.
func (p sideProfile) stack(sample *profile.Sample) []frame {
	var stack []frame
	for _, location := range sample.Location {
		for _, line := range location.Line {
			f := frame{function: line.Function.Name, line: int(line.Line)}
			if folder, own := p.Folders[path.Dir(line.Function.Filename)]; own {
				f.file = path.Join(folder, path.Base(line.Function.Filename))
			}
			stack = append(stack, f)
		}
	}
	return stack
}

// add charges a sample whose frame at that index is this function.
func (f *function) add(side int, stack []frame, at int, value float64) {
	here := stack[at]
	text := f.sources.text(side, here)
	change := value
	if side == 0 {
		f.before += value
		change = -value
	} else {
		f.after += value
		f.file = here.file
		f.numbers[text] = here.line
		f.weights[text] += value
		for depth, caller := range stack[at+1:] {
			if caller.file != "" {
				f.callers[caller] += value * (1 - float64(depth)/1000) // the nearer of equals comes first
			}
		}
	}
	f.lines[text] += change
	if at > 0 && here.file != "" && !injected(stack[at-1]) {
		f.callees[stack[at-1].function] += change
	}
}

// injected reports whether the runtime put the frame there, to preempt a goroutine or grow its stack.
// A busy machine has many of them, and no line of the program makes such a call.
func injected(f frame) bool {
	return slices.Contains([]string{"runtime.asyncPreempt", "runtime.morestack", "runtime.newstack"}, f.function)
}

func (s *sources) text(side int, f frame) string {
	if f.file == "" {
		return ""
	}
	if s.lines[side][f.file] == nil {
		s.lines[side][f.file] = bytes.Split(s.read[side](f.file), []byte("\n"))
	}
	lines := s.lines[side][f.file]
	if f.line < 1 || f.line > len(lines) {
		return ""
	}
	return string(bytes.TrimSpace(lines[f.line-1]))
}

func (s *sources) edited(file string, line int) bool {
	return file != "" && functionEdited(s.read[before](file), s.read[after](file), line)
}

func (f *function) growth() float64 { return f.after - f.before }

// overhead reports whether the work is that of the profiler or the testing package.
func (f *function) overhead() bool {
	return strings.HasPrefix(f.name, "runtime") || strings.HasPrefix(f.name, "testing.") || f.name == "main.main"
}

// line returns the number of the line that grew most or, if that may be chance, of the heaviest.
func (f *function) line() int {
	present := maps.Clone(f.lines)
	maps.DeleteFunc(present, func(text string, _ float64) bool { return f.numbers[text] == 0 })
	grown := heaviest(present)
	if present[grown] < 3*math.Sqrt(2*f.weights[grown]*f.tick) {
		return f.numbers[heaviest(f.weights)]
	}
	return f.numbers[grown]
}

// heaviest returns the key with the largest value, or "" if there is none.
func heaviest(weights map[string]float64) string {
	if len(weights) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(weights)), func(a, b string) int { return cmp.Compare(weights[a], weights[b]) })
}

func (f *function) edited() bool { return f.sources.edited(f.file, f.line()) }

// editedCaller returns an edited function that much of this one's work is done for, or "".
func (f *function) editedCaller() string {
	weights := map[string]float64{}
	for caller, weight := range f.callers {
		if weight > leastShare*f.after && caller.function != f.name && f.sources.edited(caller.file, caller.line) {
			weights[caller.function] = max(weights[caller.function], weight)
		}
	}
	return heaviest(weights)
}

func (f *function) describe(unit string) verdict.Cause {
	c := verdict.Cause{Function: short(f.name), Growth: new(f.growth()), Unit: unit}
	if f.file == "" {
		return c
	}
	c.File = f.file
	c.Line = f.line()
	c.Edited = f.edited()
	if !c.Edited {
		c.EditedCaller = short(f.editedCaller())
	}
	if callee := heaviest(f.callees); f.callees[callee] > f.growth()/2 && f.growth() > 0 {
		c.Callee = short(callee)
	}
	return c
}

var (
	typeArguments = regexp.MustCompile(`\[.*\]`)
	majorVersion  = regexp.MustCompile(`(/v\d+|%2ev\d+)\.`) // as in xxhash/v2 and yaml.v3
)

// short leaves out a function's type arguments, and the path of its package.
func short(function string) string {
	function = typeArguments.ReplaceAllString(function, "")
	function = majorVersion.ReplaceAllString(function, ".")
	return function[strings.LastIndex(function, "/")+1:]
}
