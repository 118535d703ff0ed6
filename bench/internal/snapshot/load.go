package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/ledger/input"
)

// A Stored snapshot is one that was read from a folder.
type Stored struct {
	Snapshot
	Dir string
	// Altered lists the files that do not match their sums in the manifest.
	Altered []string
}

// Load reads a snapshot. A file that was altered is no error here: see [Stored.Verify].
func Load(dir string) (*Stored, error) {
	s := &Stored{Dir: dir}
	for _, load := range []func() error{s.loadManifest, s.loadSamples, s.loadRuns, s.loadTables} {
		if err := load(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Stored) loadManifest() error {
	data, err := s.read(ManifestFile)
	if err != nil {
		return fmt.Errorf("%s is not a snapshot: %w; give a folder that --save or make compare wrote", s.Dir, err)
	}
	// The version is read by itself, as a later format may change any other key.
	var version struct{ Format int }
	if err := s.decode(ManifestFile, data, &version); err != nil {
		return err
	}
	if version.Format != newestFormat {
		return fmt.Errorf("%s has snapshot format %d, and this flowbench reads format %d; upgrade flowbench",
			s.Dir, version.Format, newestFormat)
	}
	return s.decode(ManifestFile, data, &s.Manifest)
}

func (s *Stored) loadSamples() (err error) {
	s.Bench, err = s.readAndSum(BenchFile)
	if err != nil {
		return err
	}
	s.Samples, err = logs.Parse(filepath.Join(s.Dir, BenchFile), s.Bench)
	return err
}

func (s *Stored) loadRuns() error {
	data, err := s.readAndSum(RunsFile)
	if err != nil {
		return err
	}
	return s.decode(RunsFile, data, &s.Runs)
}

func (s *Stored) loadTables() (err error) {
	s.Benchstat, err = s.readAndSum(BenchstatFile)
	_, listed := s.Manifest.Files[BenchstatFile]
	if !listed && errors.Is(err, fs.ErrNotExist) {
		return nil // benchstat could not be run where the snapshot was made
	}
	return err
}

// readAndSum reads a file, and adds it to Altered if it does not match its sum.
func (s *Stored) readAndSum(name string) ([]byte, error) {
	data, err := s.read(name)
	if err != nil {
		return nil, s.notWhole(err)
	}
	if checksum(data) != s.Manifest.Files[name] {
		s.Altered = append(s.Altered, name)
	}
	return data, nil
}

func (s *Stored) notWhole(fault error) error {
	return fmt.Errorf("the snapshot %s is not whole: %w; restore it, or measure again", s.Dir, fault)
}

// read undoes what an editor or a checkout on Windows does to a file.
func (s *Stored) read(name string) ([]byte, error) {
	readFile := os.ReadFile
	if name == BenchFile {
		readFile = logs.ReadFile
	}
	data, err := readFile(filepath.Join(wholeCopy(s.Dir), name))
	if err != nil {
		return nil, err
	}
	data, err = input.ReadText(bytes.NewReader(data), int64(len(data)))
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}

func (s *Stored) decode(name string, data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if err == nil {
		return nil
	}
	where := filepath.Join(s.Dir, name)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
		where += fmt.Sprint(":", line)
	}
	return fmt.Errorf("%s: %w; restore the snapshot, or measure again", where, err)
}

// Within returns the snapshots that lie directly in a folder, and its other folders.
// If the folder is a snapshot itself, or cannot be read, it returns none of either.
// Hidden folders are left out, as a save that is under way keeps its draft in one.
func Within(dir string) (snapshots, others []string) {
	if hasManifest(dir) {
		return nil, nil
	}
	entries, _ := os.ReadDir(dir) // Load says what is wrong with a folder that yields nothing
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path) // follows a symbolic link
		switch {
		case strings.HasPrefix(entry.Name(), "."), err == nil && !info.IsDir():
		case hasManifest(path):
			snapshots = append(snapshots, path)
		default:
			others = append(others, path)
		}
	}
	return snapshots, others
}

// hasManifest is true where it cannot tell, so that Load gets to say why.
func hasManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(wholeCopy(dir), ManifestFile))
	return !errors.Is(err, fs.ErrNotExist)
}

// InOrder returns the snapshots in order of time, and each measurement once, under
// whatever names it was given. Manifests count whole seconds, and a tie goes by the folders' names.
func InOrder(snapshots []*Stored) []*Stored {
	sorted := slices.SortedFunc(slices.Values(snapshots), func(a, b *Stored) int {
		return cmp.Or(a.Manifest.Time.Compare(b.Manifest.Time), cmp.Compare(a.Dir, b.Dir))
	})
	var distinct []*Stored
	for _, s := range sorted {
		if !slices.ContainsFunc(distinct, s.sameMeasurement) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func (s *Stored) sameMeasurement(other *Stored) bool {
	a := s.Manifest
	b := other.Manifest
	sameMachine := a.OS == b.OS && a.Arch == b.Arch && a.CPU == b.CPU && a.GOMAXPROCS == b.GOMAXPROCS
	return a.Time.Equal(b.Time) && a.Source == b.Source && sameMachine && bytes.Equal(s.Bench, other.Bench)
}
