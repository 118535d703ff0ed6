package bubble

import (
	"path"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// A frame is one call in a goroutine's stack, or the statement that started it.
type frame struct{ function, file, line string }

var framePattern = regexp.MustCompile(`(?m)^(?:created by (\S+).*|(\S+)\(.*\))\n\t(.*):(\d+)(?: .*)?$`)

func parseFrames(text string) []frame {
	var frames []frame
	for _, m := range framePattern.FindAllStringSubmatch(text, -1) {
		frames = append(frames, frame{function: m[1] + m[2], file: m[3], line: m[4]})
	}
	return frames
}

// locate returns a goroutine's Line and Origin.
func locate(frames []frame) (line, origin string) {
	if at := slices.IndexFunc(frames, frame.isUsers); at >= 0 {
		return frames[at].String(), ""
	}
	if len(frames) == 0 || slices.ContainsFunc(frames, frame.isHarness) {
		return "", ""
	}
	return "", frames[len(frames)-1].String()
}

func (f frame) String() string {
	return f.file + ":" + f.line + " in " + path.Base(f.function)
}

// isUsers leaves out Go's own code, published and vendored modules, and flowbench.
func (f frame) isUsers() bool {
	isDependency := versioned.MatchString(f.file) || strings.Contains(f.file, "/vendor/")
	return !isDependency && !f.isStandard() && !f.isFlowbench()
}

var versioned = regexp.MustCompile(`@v\d[^/]*/`)

// standardRoot is the folder of Go's own source. It is "" under -trimpath.
var standardRoot = func() string {
	entry := reflect.ValueOf(strings.Cut).Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	return strings.TrimSuffix(file, "strings/"+path.Base(file))
}()

func (f frame) isStandard() bool {
	if standardRoot != "" {
		return strings.HasPrefix(f.file, standardRoot)
	}
	// A trimmed path starts with its package's, and only Go's own have no host there.
	top, _, _ := strings.Cut(f.file, "/")
	return !strings.Contains(top, ".") && !strings.HasPrefix(f.file, mainModule()+"/")
}

var mainModule = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Path
	}
	return ""
})

const module = "github.com/flowbench/flowbench/"

// isFlowbench takes flowbench's tests and its example for a user's code.
func (f frame) isFlowbench() bool {
	isExample := strings.HasPrefix(f.function, module+"bench/program/example")
	return strings.HasPrefix(f.function, module) && !isExample && !strings.HasSuffix(f.file, "_test.go")
}

func (f frame) isHarness() bool {
	return strings.HasPrefix(f.function, "testing") || strings.HasPrefix(f.function, module+"bench/program") || strings.HasPrefix(f.function, module+"bench/internal/bubble")
}
