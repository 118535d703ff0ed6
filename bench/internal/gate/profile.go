package gate

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

const (
	// profileTime gives 150 samples, at the profiler's 100 a second.
	profileTime  = 1500 * time.Millisecond
	mostProfiles = 6 // of each side
	// No benchmark's first profile is started after explainTime.
	explainTime = time.Minute
)

// explain gives the rows that fail their causes, the worst first.
func (g *gateRun) explain(ctx context.Context) error {
	deadline := time.Now().Add(explainTime)
	timed := map[*comparison][]verdict.Cause{} // one CPU profile serves all the timings of a benchmark
	for _, row := range g.report.Failing() {
		at := slices.IndexFunc(g.comparisons, func(c *comparison) bool { return slices.Contains(c.rows, row) })
		if at < 0 || row.Verdict != verdict.Regressed || !g.comparisons[at].profileExplains(row) {
			continue
		}
		if time.Now().After(deadline) {
			g.report.Remark("There was time to profile only the worst of the regressions.")
			break
		}
		c := g.comparisons[at]
		causes, profiled := timed[c]
		quantity, _, _ := strings.Cut(row.Unit, "/")
		isTiming := samples.IsTime(quantity) || strings.HasSuffix(row.Unit, "/s")
		var err error
		switch {
		case samples.IsMemory(row.Unit):
			row.Causes, err = c.explainMemory(ctx, row)
		case isTiming && profiled:
			row.Causes = causes
		case isTiming:
			var slowdown cpuFindings
			slowdown, err = c.explainTime(ctx)
			row.Causes = slowdown.Causes
			timed[c] = slowdown.Causes
			if slowdown.OffCPU {
				g.report.Remark(offCPURemark(row))
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil { // the verdict stands without its causes
			g.Warn(fmt.Sprintf("%s could not be profiled: %v", row.Benchmark, err))
		}
	}
	return nil
}

// offCPURemark says where to look when CPU time explains little of a row's slowdown.
func offCPURemark(row *verdict.Row) string {
	if row.Causes == nil {
		return row.Benchmark + " uses little more CPU than before, so look for a longer wait."
	}
	return "Little of the time added to " + row.Benchmark + " is CPU time, so also look for a longer wait, unless the machine is busy."
}

// profileExplains is false for a program whose calls changed, as they are then the cause.
func (c *comparison) profileExplains(row *verdict.Row) bool {
	if !c.OfProgram() {
		return row.Layouts > 0
	}
	return !c.OfCommand() && !slices.ContainsFunc(c.rows, func(row *verdict.Row) bool {
		return row.Verdict == verdict.Regressed && c.New.Seeded(row.Unit)
	})
}

// explainTime takes pairs of profiles until they point to a function.
func (c *comparison) explainTime(ctx context.Context) (found cpuFindings, err error) {
	iterations := max(1, int(float64(c.sampler.iterations)*profileTime.Seconds()/c.sampler.sampleTime().Seconds()))
	var all [sides][]sideProfile
	for !found.Sure && len(all[after]) < mostProfiles {
		profiles, results, err := c.sampler.profile(ctx, iterations, "-test.cpuprofile=")
		if err != nil {
			return cpuFindings{}, err
		}
		slowdown := c.correctDrift(&profiles, results)
		for s := range all {
			all[s] = append(all[s], profiles[s])
		}
		found = timeCauses(all[before], all[after], slowdown)
	}
	return found, nil
}

// correctDrift scales two profiles to the times that the pairs have shown, as the
// machine's speed changes between them. It returns the slowdown, in ns for one operation.
func (c *comparison) correctDrift(profiles *[sides]sideProfile, results [sides]gotool.Result) (slowdown float64) {
	oldTime, _ := results[before].Sample.Median(samples.Wall)
	newTime, _ := results[after].Sample.Median(samples.Wall)
	for _, row := range c.rows {
		if row.Unit == samples.Wall && row.Change != nil && oldTime > 0 && newTime > 0 {
			slowdown = *row.Old * *row.Change
			profiles[before].Scale *= *row.Old / oldTime
			profiles[after].Scale *= (*row.Old + slowdown) / newTime
		}
	}
	return slowdown
}

// sampleTime returns about how long the slower side's iterations take.
func (sm *sampler) sampleTime() time.Duration {
	slowest := sm.gate.Benchtime
	for _, u := range sm.first {
		total := min(u.timed, u.Wall)
		if sm.iterations == 1 || sm.gate.flags.Benchtime != "" {
			total = u.Wall // a benchmark may report another ns/op than it takes
		}
		slowest = max(slowest, total/time.Duration(min(sm.pairs, verdict.EnoughGroups)))
	}
	return slowest
}

func (c *comparison) explainMemory(ctx context.Context, row *verdict.Row) ([]verdict.Cause, error) {
	profiles, err := c.sampler.profileMemory(ctx, 10_000)
	if err != nil {
		return nil, err
	}
	return memoryCauses(profiles[before], profiles[after], row.Unit, *row.New-*row.Old), nil
}

// profileMemory records every allocation of each side. That is slow, so it makes at most that many iterations.
func (sm *sampler) profileMemory(ctx context.Context, most int) ([sides]sideProfile, error) {
	profiles, _, err := sm.profile(ctx, min(sm.iterations, most), "-test.memprofile=", "-test.memprofilerate=1")
	return profiles, err
}

// profile runs each side once. The profile's path is appended to fileFlag.
func (sm *sampler) profile(
	ctx context.Context, iterations int, fileFlag string, flags ...string,
) (profiles [sides]sideProfile, results [sides]gotool.Result, err error) {
	processor := sm.processor()
	for s, suite := range sm.suites {
		path := suite.version.Scratch("pprof")
		run := gotool.Run{Benchtime: fmt.Sprintf("%dx", iterations), Processor: processor, Args: append(flags, fileFlag+path)}
		results[s], err = sm.run(ctx, side(s), 0, run)
		if err != nil {
			return profiles, results, err
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return profiles, results, err
		}
		parsed, err := profile.ParseData(data)
		if err != nil {
			return profiles, results, err
		}
		profiles[s] = sideProfile{
			Profile: parsed, Scale: 1 / float64(iterations), Folders: sm.gate.ownFolders(suite), Read: suite.version.Read,
		}
	}
	return profiles, results, nil
}

// ownFolders maps the ways in which a profile may spell the folders of the repository's own packages to their names.
func (g *gateRun) ownFolders(s *suite) map[string]string {
	folders := map[string]string{}
	for _, input := range s.inputs {
		name, inTree := g.buildDir.Name(input.Dir)
		if inTree && !input.Published() && !slices.Contains(strings.Split(name, "/"), "vendor") {
			folders[filepath.Clean(input.Dir)] = name
			folders[gotool.PlainPath(input.ImportPath)] = name // with -trimpath
		}
	}
	return folders
}

// checkRounding checks each change of one allocation. go test drops the fraction of allocs/op, so that
// 9.999 against 10 looks like 11%. A profile of every allocation has the fraction.
func (g *gateRun) checkRounding(ctx context.Context, c *comparison) error {
	// With fewer, the allocations of starting a process would be a part of the count.
	const leastIterations, mostIterations = 1_000, 20_000
	for _, row := range c.rows {
		if !row.MayBeRounding() || c.sampler.iterations < leastIterations {
			continue
		}
		profiles, err := c.sampler.profileMemory(ctx, mostIterations)
		if err != nil { // the verdict then stands as it is
			return ctx.Err()
		}
		oldBlocks, oldOthers := countObjects(profiles[before])
		blocks, others := countObjects(profiles[after])
		mostDifference := math.Abs(others-oldOthers) + tinyBlock*math.Abs(blocks-oldBlocks)
		row.CheckRounding(mostDifference / float64(min(c.sampler.iterations, mostIterations)))
	}
	return nil
}

// The runtime packs tiny allocations into blocks of this many bytes, and profiles only the blocks.
const tinyBlock = 16

func countObjects(p sideProfile) (tinyBlocks, others float64) {
	for _, sample := range p.Sample {
		objects := float64(sample.Value[0])
		if size := sample.NumLabel["bytes"]; len(size) > 0 && size[0] == tinyBlock {
			tinyBlocks += objects
		} else {
			others += objects
		}
	}
	return tinyBlocks, others
}
