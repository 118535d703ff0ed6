package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/flowbench/flowbench/ledger/input"

	"github.com/flowbench/flowbench/bench/internal/logs"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A Stored snapshot is one that was read from a folder.
type Stored struct {
	Snapshot
	Dir     string
	Samples *samples.Set
	// Altered lists the files that do not match their sums in the manifest.
	Altered []string
}

// Load reads a snapshot. A file that was altered is no error here: see [Stored.Verify].
func Load(dir string) (*Stored, error) {
	s := &Stored{Dir: dir}
	if err := s.loadManifest(); err != nil {
		return nil, err
	}
	if err := s.loadSamples(); err != nil {
		return nil, err
	}
	if err := s.loadRuns(); err != nil {
		return nil, err
	}
	if err := s.loadTables(); err != nil {
		return nil, err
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
	if version.Format != Format {
		return fmt.Errorf("%s has snapshot format %d, and this flowbench reads format %d; upgrade flowbench",
			s.Dir, version.Format, Format)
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
