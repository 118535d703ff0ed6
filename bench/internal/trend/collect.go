package trend

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// Options choose the figures, and say how far one must move.
type Options struct {
	Bench     *regexp.Regexp // nil for every benchmark
	Unit      string         // "" for every unit but the responder's own
	Threshold float64        // the smallest change in a measured figure that counts
}

// Of returns the history of snapshots, which must be distinct and in order of time, and not none.
// It is an error if the options choose no figure, since that must never look like a steady one.
func Of(snapshots []*snapshot.Stored, options Options) (*History, error) {
	if len(snapshots) < 2 {
		return nil, fmt.Errorf("trend needs at least two different snapshots, and got only %s; "+
			"save another with flowbench rounds PACKAGE --save DIR, and give both or the folder that holds them",
			snapshots[0].Dir)
	}
	var sets []*samples.Set
	for _, s := range snapshots {
		sets = append(sets, s.Samples)
	}
	c := collector{
		Options:   options,
		history:   &History{Threshold: options.Threshold, Handovers: []handover{}},
		units:     samples.KnownUnits(sets...),
		unitsSeen: map[string]bool{},
		figures:   map[figureKey]*figure{},
		lastWork:  map[benchmarkKey]work{},
		lastExact: map[figureName]point{},
	}
	for _, s := range snapshots {
		c.addSnapshot(s)
	}
	if len(c.figures) == 0 {
		return nil, c.whyEmpty(sets)
	}
	for _, machine := range c.history.Machines {
		for _, f := range machine.Figures {
			f.judge(options.Threshold)
		}
		slices.SortStableFunc(machine.Figures, worstFirst)
	}
	slices.SortFunc(c.history.Machines, func(a, b *machine) int {
		return cmp.Compare(slices.Max(b.Snapshots), slices.Max(a.Snapshots))
	})
	return c.history, nil
}

// A collector sorts the snapshots' samples into figures.
type collector struct {
	Options
	history   *History
	units     map[string]samples.UnitInfo
	unitsSeen map[string]bool // of the chosen benchmarks
	figures   map[figureKey]*figure
	lastWork  map[benchmarkKey]work
	lastExact map[figureName]point // on any machine

	// The snapshot that is being added, and its machine.
	index   int
	machine *machine
}

type benchmarkKey struct {
	machine   *machine
	pkg, name string
}

type figureKey struct {
	machine  *machine
	name     figureName
	workload string
}

// work is the hash of what a benchmark did in a snapshot.
type work struct {
	snapshot int
	hash     string
}

func (c *collector) addSnapshot(s *snapshot.Stored) {
	m := s.Manifest
	c.index = len(c.history.Snapshots)
	c.history.Snapshots = append(c.history.Snapshots, snapshotInfo{
		Dir: s.Dir, Time: m.Time, Source: m.Source, GoVersion: m.GoVersion, Kernel: m.Kernel, Warnings: m.Warnings,
	})
	c.machine = c.machineWith(hardware{OS: m.OS, Arch: m.Arch, CPU: m.CPU, GOMAXPROCS: m.GOMAXPROCS})
	c.machine.Snapshots = append(c.machine.Snapshots, c.index)

	for _, b := range s.Samples.Benchmarks {
		if name := s.NameOf(b); c.choosesBenchmark(name) {
			c.addBenchmark(name, b)
		}
	}
}

func (c *collector) machineWith(h hardware) *machine {
	for _, m := range c.history.Machines {
		if m.hardware == h {
			return m
		}
	}
	m := &machine{hardware: h, Figures: []*figure{}, WorkloadChanges: []workloadChange{}}
	c.history.Machines = append(c.history.Machines, m)
	return m
}

// choosesBenchmark tries the name's parents too, so that ^BenchmarkSix$ chooses what it does for go test.
func (o Options) choosesBenchmark(name string) bool {
	if o.Bench == nil || o.Bench.MatchString(name) {
		return true
	}
	parentEnd := strings.LastIndex(name, "/")
	return parentEnd >= 0 && o.choosesBenchmark(name[:parentEnd])
}

func (o Options) choosesUnit(unit string) bool {
	if o.Unit == "" {
		return !samples.DescribesResponder(unit)
	}
	return unit == o.Unit
}

func (c *collector) addBenchmark(name string, b *samples.Benchmark) {
	key := benchmarkKey{c.machine, b.Package, name}
	if last, seen := c.lastWork[key]; seen && last.hash != b.Hash {
		change := workloadChange{span: span{last.snapshot, c.index}, Package: b.Package, Benchmark: name}
		c.machine.WorkloadChanges = append(c.machine.WorkloadChanges, change)
	}
	c.lastWork[key] = work{c.index, b.Hash}

	for _, unit := range b.Units {
		c.unitsSeen[unit] = true
		if c.choosesUnit(unit) {
			c.addPoint(figureName{b.Package, name, unit}, b)
		}
	}
}

func (c *collector) addPoint(name figureName, b *samples.Benchmark) {
	values := b.Values[name.Unit]
	p := point{Snapshot: c.index, Value: stats.Median(values), Samples: values}
	p.Approximate = (name.Unit == samples.Cost || name.Unit == samples.CostPerUseful) && !b.Certainty.IsExact()
	info := c.units[name.Unit]
	exact := info.Exact() && !b.TimingDependent && !b.Unrepeatable
	key := figureKey{machine: c.machine, name: name}
	if exact {
		c.checkHandover(name, p)
	} else {
		key.workload = b.Hash
	}

	f := c.figures[key]
	if f == nil {
		f = &figure{figureName: name, Workload: key.workload, Exact: exact, Better: info.Better}
		c.figures[key] = f
		c.machine.Figures = append(c.machine.Figures, f)
	}
	f.Points = append(f.Points, p)
}

// checkHandover looks only at a figure's first point on a machine. A later change is a step there.
func (c *collector) checkHandover(name figureName, p point) {
	last, seen := c.lastExact[name]
	isFirstHere := c.figures[figureKey{machine: c.machine, name: name}] == nil
	if seen && isFirstHere && last.Value != p.Value {
		c.history.Handovers = append(c.history.Handovers, handover{span{last.Snapshot, c.index}, name})
	}
	c.lastExact[name] = p
}

func (c *collector) whyEmpty(sets []*samples.Set) error {
	if len(c.unitsSeen) > 0 {
		units := strings.Join(slices.Sorted(maps.Keys(c.unitsSeen)), ", ")
		return fmt.Errorf("--unit %q matches no figure; use one of %s", c.Unit, units)
	}
	for _, set := range slices.Backward(sets) {
		if len(set.Benchmarks) > 0 {
			return fmt.Errorf("--bench %q matches no benchmark; give a part of a name, such as %s",
				c.Bench, set.Name(set.Benchmarks[0]))
		}
	}
	return errors.New("the snapshots hold no benchmark results; save them again with flowbench rounds PACKAGE --save DIR")
}
