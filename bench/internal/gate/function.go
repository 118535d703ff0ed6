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
)

// A Profile is one side's, with what it takes to read it.
type Profile struct {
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

// A function is what was charged to it on both sides.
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

// sources reads each file once.
type sources struct {
	before, after Profile
	lines         [2]map[string][][]byte
}

// charge shares the samples of one type out among the functions, and averages over each side's profiles.
func charge(before, after []Profile, sampleType string, tick float64) []*function {
	texts := &sources{before: before[0], after: after[0], lines: [2]map[string][][]byte{{}, {}}}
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
	for side, profiles := range [][]Profile{before, after} {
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
func (p Profile) stack(sample *profile.Sample) []frame {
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
		p := []Profile{s.before, s.after}[side]
		s.lines[side][f.file] = bytes.Split(p.Read(f.file), []byte("\n"))
	}
	lines := s.lines[side][f.file]
	if f.line < 1 || f.line > len(lines) {
		return ""
	}
	return string(bytes.TrimSpace(lines[f.line-1]))
}

func (s *sources) edited(file string, line int) bool {
	return file != "" && FunctionEdited(s.before.Read(file), s.after.Read(file), line)
}

func (f *function) growth() float64 { return f.after - f.before }

// ownership is 1 for the repository's own code, and otherwise 0.
func (f *function) ownership() int { return min(1, len(f.file)) }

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
