package gate

import (
	"context"
	"fmt"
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
func (j *job) explain(ctx context.Context) error {
	report := j.result.Report
	deadline := time.Now().Add(explainTime)
	timed := map[*comparison][]verdict.Cause{} // one CPU profile serves all the timings of a benchmark
	for _, row := range report.Failing() {
		at := slices.IndexFunc(j.comparisons, func(c *comparison) bool { return slices.Contains(c.rows, row) })
		if at < 0 || row.Verdict != verdict.Regressed || !j.comparisons[at].profileExplains(row) {
			continue
		}
		if time.Now().After(deadline) {
			report.Remark("There was time to profile only the worst of the regressions.")
			break
		}
		c := j.comparisons[at]
		causes, profiled := timed[c]
		var err error
		switch {
		case verdict.IsMemory(row.Unit):
			row.Causes, err = c.explainMemory(ctx, row)
		case isTiming(row.Unit) && profiled:
			row.Causes = causes
		case isTiming(row.Unit):
			var slowdown Slowdown
			slowdown, err = c.explainTime(ctx)
			row.Causes = slowdown.Causes
			timed[c] = slowdown.Causes
			if slowdown.OffCPU {
				report.Remark(offCPURemark(row))
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil { // the verdict stands without its causes
			j.Warn(fmt.Sprintf("%s could not be profiled: %v", row.Benchmark, err))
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
	return !slices.ContainsFunc(c.rows, func(row *verdict.Row) bool {
		return row.Verdict == verdict.Regressed && c.New.Seeded(row.Unit)
	})
}

func isTiming(unit string) bool {
	quantity, _, _ := strings.Cut(unit, "/")
	return quantity == "ns" || strings.HasSuffix(quantity, "-ns") || strings.HasSuffix(unit, "/s")
}

// explainTime takes pairs of profiles until they point to a function.
func (c *comparison) explainTime(ctx context.Context) (found Slowdown, err error) {
	iterations := max(1, int(float64(c.sampler.iterations)*profileTime.Seconds()/c.sampler.sampleTime().Seconds()))
	var all [sides][]Profile
	for !found.Sure && len(all[after]) < mostProfiles {
		profiles, results, err := c.sampler.profile(ctx, iterations, "-test.cpuprofile=")
		if err != nil {
			return Slowdown{}, err
		}
		slowdown := c.correctDrift(&profiles, results)
		for s := range all {
			all[s] = append(all[s], profiles[s])
		}
		found = OfTime(all[before], all[after], slowdown)
	}
	return found, nil
}

// correctDrift scales two profiles to the times that the pairs have shown, as the
// machine's speed changes between them. It returns the slowdown, in ns for one operation.
func (c *comparison) correctDrift(profiles *[sides]Profile, results [sides]gotool.Result) (slowdown float64) {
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
	slowest := sm.job.Benchtime
	for _, u := range sm.first {
		total := min(u.timed, u.Wall)
		if sm.iterations == 1 || sm.job.Flags.Benchtime != "" {
			total = u.Wall // a benchmark may report another ns/op than it takes
		}
		slowest = max(slowest, total/time.Duration(min(sm.pairs, verdict.EnoughLayouts)))
	}
	return slowest
}

func (c *comparison) explainMemory(ctx context.Context, row *verdict.Row) ([]verdict.Cause, error) {
	// Recording every allocation is slow, and needs no long run.
	iterations := min(c.sampler.iterations, 10_000)
	profiles, _, err := c.sampler.profile(ctx, iterations, "-test.memprofile=", "-test.memprofilerate=1")
	if err != nil {
		return nil, err
	}
	return OfMemory(profiles[before], profiles[after], row.Unit, *row.New-*row.Old), nil
}

// profile runs each side once. The profile's path is appended to fileFlag.
func (sm *sampler) profile(
	ctx context.Context, iterations int, fileFlag string, flags ...string,
) (profiles [sides]Profile, results [sides]gotool.Result, err error) {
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
		profiles[s] = Profile{
			Profile: parsed, Scale: 1 / float64(iterations), Folders: sm.job.ownFolders(suite), Read: suite.version.Read,
		}
	}
	return profiles, results, nil
}

// ownFolders maps the ways in which a profile may spell the folders of the repository's own packages to their names.
func (j *job) ownFolders(s *suite) map[string]string {
	folders := map[string]string{}
	for _, input := range s.inputs {
		name, inTree := j.stage.Name(input.Dir)
		if inTree && !input.Published() && !slices.Contains(strings.Split(name, "/"), "vendor") {
			folders[filepath.Clean(input.Dir)] = name
			folders[gotool.PlainPath(input.ImportPath)] = name // with -trimpath
		}
	}
	return folders
}
