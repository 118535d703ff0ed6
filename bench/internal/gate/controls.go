package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A change may edit what measures a program along with the program: its scenario, or its benchmark.
// A control is the same comparison without that edit. If only the control objects, the gate cannot tell.

// addControl lists a copy of a comparison, for the caller to take the edit out of.
func (j *job) addControl(c *comparison) *comparison {
	unlogged := *c.sampler
	unlogged.entries = [sides]*samples.Entry{}
	control := newComparison(c.Match, c.selector, &unlogged)
	control.isControl = true
	j.comparisons = append(j.comparisons, control)
	return control
}

// buildOnOldTests returns the new code with the old test files. It returns nil if that is the
// old side anyway, or does not work, as when the change alters what those files call.
func (j *job) buildOnOldTests(ctx context.Context, s suites, linker gotool.Linker) (*suite, error) {
	const key = "old tests" // no blend's key is that, as those are of changed files
	if j.blends[key] == nil {
		tree, err := s.current.version.Clone(ctx)
		if err != nil {
			return nil, err
		}
		j.blends[key] = &version{Tree: tree, Revision: s.current.version.Revision}
		tests := slices.DeleteFunc(slices.Clone(s.old.version.changes), func(name string) bool { return !strings.HasSuffix(name, "_test.go") })
		for _, name := range tests {
			if err := tree.Take(ctx, s.old.version.Tree, name); err != nil {
				return nil, err
			}
		}
	}
	p, err := s.current.in(j.blends[key])
	if err != nil {
		return nil, err
	}
	built, err := j.build(ctx, j.blends[key], p, linker)
	if err != nil || sameBytes(built.layouts[0].Path, s.old.layouts[0].Path) && len(j.editedData(s.old, s.current)) == 0 {
		return nil, ctx.Err()
	}
	err = j.discover(ctx, built, j.benchInOld(s.current), nil)
	if _, failed := errors.AsType[*gotool.FailureError](err); failed {
		return nil, nil
	}
	return built, err
}

// controlRows returns what the edits to a program's scenario and benchmark add to a comparison's own rows.
func (j *job) controlRows(c *comparison) []*verdict.Row {
	rows := slices.DeleteFunc(c.lost, func(lost *verdict.Row) bool {
		return slices.ContainsFunc(c.rows, func(row *verdict.Row) bool { return row.Unit == lost.Unit && row.Verdict == lost.Verdict })
	})
	if j.Objection(c.rows) != nil {
		return rows
	}
	if c.underOldLoad != nil {
		if objection := j.Objection(c.underOldLoad.rows); objection != nil {
			rows = append(rows, j.ScenarioDoubt(c.Match, describeObjection("scenario", objection)))
		}
	}
	if c.onOldTests != nil {
		// The old test files may hold prompts that the new replies no longer match, so only a proven loss counts.
		proven := slices.DeleteFunc(slices.Clone(c.onOldTests.rows), func(row *verdict.Row) bool { return row.Verdict != verdict.Regressed })
		if objection := j.Objection(proven); objection != nil {
			rows = append(rows, j.BenchmarkDoubt(c.Match, describeObjection("benchmark", objection)))
		}
	}
	return rows
}

func describeObjection(edited string, row *verdict.Row) string {
	finding := cmp.Or(row.Reason, fmt.Sprintf("%s is %s", row.Unit, row.Verdict))
	if row.Change != nil {
		finding += fmt.Sprintf(", at %+.1f%%", 100**row.Change)
	}
	return "the change passes only with its edit to the " + edited + ": under the old one, " + finding
}
