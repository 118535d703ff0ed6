package gotool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Flags are go test's flags, sorted by where they take effect.
type Flags struct {
	Build []string // for go list and go test -c
	Link  string   // the value of -ldflags, to which a layout adds
	Test  []string // for the binary, as it spells them
	CPUs  []int    // each gets runs of its own, as b.Loop mislabels the first sample of a list

	// These are flags that flowbench sets itself, and so takes as settings.
	Bench     string
	Skip      string
	Benchtime string
	Timeout   time.Duration
}

var (
	buildSwitches = []string{"asan", "buildvcs", "linkshared", "modcacherw", "msan", "race", "trimpath"}
	buildOptions  = []string{
		"asmflags", "buildmode", "compiler", "gccgoflags", "gcflags", "installsuffix", "mod", "modfile", "overlay", "p",
		"pgo", "pkgdir", "tags", "toolexec",
	}
	testSwitches = []string{"failfast", "fullpath", "short"}
	testOptions  = []string{"blockprofilerate", "memprofilerate", "mutexprofilefraction", "parallel", "shuffle"}

	// People type these from habit. They ask for what flowbench does anyway.
	needlessSwitches = []string{"benchmem", "json", "v"}
	needlessOptions  = []string{"count", "run", "vet"}

	ownOptions = []string{"bench", "benchtime", "cpu", "ldflags", "skip", "timeout"}

	// With these, go test would do more than build and run a benchmark, or write one file from every run.
	refused = []string{
		"blockprofile", "cover", "covermode", "coverpkg", "coverprofile", "cpuprofile", "exec", "fuzz", "memprofile",
		"mutexprofile",
	}
)

// ParseFlags reads flags as go test spells them. Those that go test does not
// know are the benchmarks' own, as is everything after -args.
func ParseFlags(args []string) (Flags, error) {
	var f Flags
	var custom []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, hasValue := splitFlag(arg)
		takesValue := slices.Contains(slices.Concat(buildOptions, testOptions, needlessOptions, ownOptions), name)
		if takesValue && !hasValue {
			if len(args) == 0 {
				return Flags{}, fmt.Errorf("the test flag %s needs a value", arg)
			}
			value = args[0]
			args = args[1:]
		}
		setting := name
		if takesValue || hasValue {
			setting += "=" + value
		}

		switch {
		case name == "args":
			custom = append(custom, args...)
			args = nil
		case slices.Contains(refused, name) && !strings.Contains(arg, "-test."+name): // that is the binary's own flag
			return Flags{}, fmt.Errorf("the test flag -%s does not work where each sample is a process of its own; "+
				"leave it out", name)
		case slices.Contains(buildSwitches, name), slices.Contains(buildOptions, name):
			f.Build = append(f.Build, "-"+setting)
		case slices.Contains(testSwitches, name), slices.Contains(testOptions, name):
			f.Test = append(f.Test, "-test."+setting)
		case slices.Contains(needlessSwitches, name), slices.Contains(needlessOptions, name):
		case slices.Contains(ownOptions, name):
			if err := f.set(name, value); err != nil {
				return Flags{}, err
			}
		default:
			custom = append(custom, arg)
		}
	}
	f.Test = append(f.Test, custom...) // last, as a binary reads no flags after an argument
	return f, nil
}

// splitFlag returns no name for an argument that is no flag.
func splitFlag(arg string) (name, value string, hasValue bool) {
	flag, isFlag := strings.CutPrefix(arg, "-")
	if !isFlag {
		return "", "", false
	}
	flag = strings.TrimPrefix(flag, "-")
	return strings.Cut(strings.TrimPrefix(flag, "test."), "=")
}

func (f *Flags) set(name, value string) (err error) {
	switch name {
	case "bench":
		f.Bench = value
	case "skip":
		f.Skip = value
	case "ldflags":
		f.Link = value
	case "cpu":
		f.CPUs, err = parseCPUs(value)
	case "benchtime":
		f.Benchtime = value
		count, _ := strconv.Atoi(strings.TrimSuffix(value, "x"))
		duration, _ := time.ParseDuration(value)
		if duration <= 0 && (count <= 0 || !strings.HasSuffix(value, "x")) {
			return fmt.Errorf("the test flag -benchtime is %q; write a duration such as 50ms, or a count such as 100x", value)
		}
	case "timeout":
		f.Timeout, err = time.ParseDuration(value)
		if err != nil || f.Timeout < 0 {
			return fmt.Errorf("the test flag -timeout is %q; write a duration, such as 10m", value)
		}
		const never = 100 * 365 * 24 * time.Hour
		f.Timeout = cmp.Or(f.Timeout, never)
	}
	return err
}

func parseCPUs(list string) ([]int, error) {
	var cpus []int
	for item := range strings.SplitSeq(list, ",") {
		cpu, err := strconv.Atoi(strings.TrimSpace(item))
		if err != nil || cpu < 1 {
			return nil, fmt.Errorf("the test flag -cpu is %q; write numbers from 1 up, such as 1,4", list)
		}
		if !slices.Contains(cpus, cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}
