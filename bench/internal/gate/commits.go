package gate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// What the commits of a change say about it in their trailers: which changes are intended, and which benchmarks have new names.

// AcceptKey starts the trailer that accepts an intended change.
const AcceptKey = "Flowbench-Accept"

// A trailer is looked for on every line, as a squash leaves one in the middle of a message.
var trailer = regexp.MustCompile(`(?im)^flowbench-(accept|rename) *:(.*)$`)

// readChange sets the base, and takes in what the commits since then say. It returns remarks for the report.
func (o *Options) readChange(ctx context.Context, git *checkout.Checkout, base string) (remarks []string, err error) {
	o.base, err = resolve(ctx, git, base)
	if err != nil {
		return nil, err
	}
	commits, err := git.Since(ctx, o.base.Commit, "HEAD")
	if err != nil {
		return nil, err
	}
	remarks = o.readTrailers(commits)
	if fork, _ := git.MergeBase(ctx, o.base.Commit, "HEAD"); fork != "" && fork != o.base.Commit {
		remarks = append(remarks, fmt.Sprintf("%s has commits that you lack, and they count as undone by your change. "+
			"To judge only your own, use --base %.12s.", base, fork))
	}
	if o.Path != "" && git.Differs(ctx, o.base.Commit, o.Path) {
		remarks = append(remarks, fmt.Sprintf("The change edited %s, and was judged by the new settings.", o.Path))
	}
	return remarks, nil
}

// readTrailers takes the acceptances and renames of the commits, in their order.
// It describes those that it cannot read. A commit is hard to correct, so they are no error.
func (o *Options) readTrailers(commits []checkout.Commit) (faults []string) {
	for _, commit := range commits {
		id := fmt.Sprintf("%.8s", commit.ID)
		for _, m := range trailer.FindAllStringSubmatch(commit.Message, -1) {
			value, _, _ := strings.Cut(m[2], " # ") // a reason may follow
			words := strings.Fields(value)
			accepts := strings.EqualFold(m[1], "accept")
			switch {
			case accepts && len(words) == 1:
				o.Trailers = append(o.Trailers, verdict.Acceptance{Benchmark: words[0], Commit: id})
			case accepts && len(words) == 2:
				o.Trailers = append(o.Trailers, verdict.Acceptance{Benchmark: words[0], Unit: words[1], Commit: id})
			case !accepts && len(words) == 3 && words[1] == "->":
				o.renames = append(o.renames, rename{From: fullName(words[0]), To: fullName(words[2])})
			default:
				faults = append(faults, fmt.Sprintf(`Commit %s has "%s", which is ignored. `+
					`Write "%s: BENCHMARK", perhaps with a unit, or "Flowbench-Rename: OLD -> NEW".`,
					id, strings.TrimSpace(m[0]), AcceptKey))
			}
		}
	}
	return faults
}

// fullName takes a name with or without its package, and with or without "Benchmark".
func fullName(name string) string {
	if _, rest, hasPackage := strings.Cut(name, ".Benchmark"); hasPackage {
		name = rest
	}
	return "Benchmark" + strings.TrimPrefix(name, "Benchmark")
}

// A rename says that a benchmark, with its sub-benchmarks, has a new name.
type rename struct{ From, To string }

// oldName returns what a benchmark of the new version was called before.
func (g *gateRun) oldName(name string) string {
	for _, r := range slices.Backward(g.renames) {
		if rest, found := strings.CutPrefix(name, r.To); found && (rest == "" || rest[0] == '/') {
			name = r.From + rest
		}
	}
	return name
}

// benchInOld returns the pattern for old code. It adds the old names of the renamed benchmarks that were chosen.
func (g *gateRun) benchInOld(current *suite) string {
	if current == nil {
		return g.Bench
	}
	patterns := []string{g.Bench}
	for _, result := range current.found.Results {
		if name := g.oldName(result.ID.Name); name != result.ID.Name {
			patterns = append(patterns, samples.Only(name).String())
		}
	}
	return strings.Join(patterns, "|")
}

// noteUnusedRenames points out those that may be misspelled.
func (g *gateRun) noteUnusedRenames() {
	compared := map[string]bool{}
	for _, c := range g.comparisons {
		compared[c.Name] = true
	}
	for _, row := range g.report.Rows {
		compared[row.Benchmark] = compared[row.Benchmark] || row.Unit != ""
	}
	for _, r := range g.renames {
		used := slices.ContainsFunc(g.renames, func(later rename) bool { return later.From == r.To })
		for name := range compared {
			used = used || compared[name] && strings.HasPrefix(name, r.To)
		}
		if !used {
			g.notes.add(noteNoRename, r.From+" to "+r.To)
		}
	}
}
