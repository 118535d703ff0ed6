package rounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/bench/internal/workload"
	"github.com/flowbench/flowbench/runners"
)

// A Package selects benchmarks in go test binaries.
type Package struct {
	Pattern string // as for go list
	Bench   string // as for go test
	Flags   gotool.Flags
}

// Dir returns the folder to build in. That is the current one, unless the
// pattern names the folder of a module.
func (p Package) Dir() string {
	if _, err := os.Stat(filepath.Join(p.Pattern, "go.mod")); err == nil {
		return p.Pattern
	}
	return "."
}

// OfPackage compiles the package once, and takes each sample in a new process.
// If a runner gets the work wrong there, the error wraps [runners.ErrWrongWork].
func OfPackage(ctx context.Context, p Package, o Options) (*snapshot.Snapshot, error) {
	scratch, err := os.MkdirTemp("", "flowbench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	notes := workload.NoteFile(filepath.Join(scratch, "notes"))
	binaries, err := p.compile(ctx, scratch, notes)
	if err != nil {
		return nil, err
	}
	m := &measurement{}
	m.GoVersion, err = gotool.Toolchain{Dir: p.Dir()}.Getenv(ctx, "GOVERSION")
	if err != nil {
		return nil, err
	}
	for _, binary := range binaries {
		s := binarySampler{binary: binary, notes: notes, benchtime: cmp.Or(p.Flags.Benchtime, o.Benchtime.String())}
		if err := s.addTo(ctx, m, p.Bench); err != nil {
			return nil, err
		}
	}
	if len(m.Benchmarks) == 0 {
		return nil, fmt.Errorf("no benchmark in %s matches %q; check --bench", p.Pattern, p.Bench)
	}
	return m.run(ctx, o)
}

func (p Package) compile(ctx context.Context, out string, notes workload.NoteFile) ([]*gotool.Binary, error) {
	toolchain := gotool.Toolchain{Dir: p.Dir(), Flags: p.Flags}
	pattern := p.Pattern
	if toolchain.Dir == pattern {
		pattern = "."
	}
	packages, err := toolchain.List(ctx, pattern)
	if err != nil {
		return nil, err
	}
	var binaries []*gotool.Binary
	for i, pkg := range packages {
		if err := pkg.Err(); err != nil {
			return nil, err
		}
		if !pkg.HasBenchmarks() {
			continue
		}
		path := filepath.Join(out, fmt.Sprintf("%d.test", i))
		if err := toolchain.Compile(ctx, pkg, path); err != nil {
			return nil, err
		}
		binaries = append(binaries, &gotool.Binary{
			Package: pkg.ImportPath, Dir: pkg.Dir, Path: path, Env: []string{notes.Env()}, Flags: p.Flags,
		})
	}
	if len(binaries) == 0 {
		return nil, fmt.Errorf("no package with benchmarks matches %s; name one that has a Benchmark function", pattern)
	}
	return binaries, nil
}

// A binarySampler runs a test binary, and collects the notes that each run leaves.
type binarySampler struct {
	binary    *gotool.Binary
	notes     workload.NoteFile
	benchtime string
}

// addTo adds the binary's benchmarks that match the pattern, the skipped ones last.
func (s binarySampler) addTo(ctx context.Context, m *measurement, pattern string) error {
	found, err := s.binary.Discover(ctx, pattern)
	notes, err := s.takeNotes(err)
	if err != nil {
		return err
	}
	m.Log.Learn(found.Set)
	for _, result := range found.Results {
		b := m.add(s.binary.Package, result.ID.Name)
		b.takeSample = func(ctx context.Context) error { return s.sampleInto(ctx, b, result.ID) }
	}
	for _, name := range slices.Sorted(maps.Keys(found.Set.Skipped)) {
		b := m.add(s.binary.Package, name)
		b.Skipped = found.Set.Skipped[name]
		b.keepOwn(notes)
	}
	return nil
}

func (s binarySampler) sampleInto(ctx context.Context, b *entry, id gotool.ID) error {
	result, err := s.binary.Sample(ctx, id, gotool.Run{Benchtime: s.benchtime})
	notes, err := s.takeNotes(err)
	if err != nil {
		return err
	}
	b.Add(result.Sample)
	b.keepOwn(notes)
	return nil
}

// takeNotes returns the notes of the run that has just ended with runErr, and
// that error with its cause, if the notes give one.
func (s binarySampler) takeNotes(runErr error) ([]workload.Note, error) {
	notes, err := s.notes.Take()
	if slices.ContainsFunc(notes, func(n workload.Note) bool { return n.WrongWork }) {
		runErr = errors.Join(runners.ErrWrongWork, runErr)
	}
	return notes, errors.Join(runErr, err)
}

func (b *entry) keepOwn(notes []workload.Note) {
	b.Notes = append(b.Notes, stats.Filter(notes, func(n workload.Note) bool { return n.Benchmark == b.Name })...)
}
