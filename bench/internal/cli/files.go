package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/flowbench/flowbench/bench/internal/draft"
	"github.com/flowbench/flowbench/bench/internal/snapshot"
)

// refuseToOverwrite returns an error if the output is one of the inputs, under any name.
func refuseToOverwrite(output string, inputs ...string) error {
	out, _ := os.Stat(output)
	if out == nil || !out.Mode().IsRegular() {
		return nil // there is nothing to lose: a terminal may well be both
	}
	for _, input := range inputs {
		in, err := os.Stat(input)
		if err == nil && os.SameFile(in, out) {
			return fmt.Errorf("-o %s would overwrite an input; choose another file", output)
		}
	}
	return nil
}

// checkWritable reports whether writeFile could write path. Call it before any slow work.
func (a *app) checkWritable(path string) error {
	if a.streamAt(path) != nil {
		return nil
	}
	return explainWriteError(path, draft.CheckFile(path))
}

// writeFile writes a file whole, or leaves the old one as it was.
func (a *app) writeFile(path string, data []byte) error {
	if stream := a.streamAt(path); stream != nil {
		_, err := stream.Write(data)
		return explainWriteError(path, err)
	}
	return explainWriteError(path, draft.WriteFile(path, data))
}

// streamAt returns standard output or standard error if path leads there, as /dev/stdout does, and
// otherwise nil. Replacing a file that one is sent to would lose all else that is written to it.
func (a *app) streamAt(path string) io.Writer {
	target, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, stream := range []io.Writer{a.stdout, a.stderr} {
		file, isFile := stream.(*os.File)
		if !isFile {
			continue
		}
		info, err := file.Stat()
		if err == nil && os.SameFile(info, target) {
			return stream
		}
	}
	return nil
}

func explainWriteError(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EISDIR):
		return fmt.Errorf("cannot write %s, which names a folder; give the name of a file", path)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot write %s, as its folder does not exist; make it, or choose a writable folder", path)
	}
	return fmt.Errorf("cannot write %s: %w; choose a writable folder with free space", path, draft.Cause(err))
}

// rescue keeps a measurement that could not be saved where it should be, and adds to that error where it is.
func (a *app) rescue(s *snapshot.Snapshot, saveErr error) error {
	dir, err := os.MkdirTemp("", "flowbench-snapshot-")
	if err == nil {
		if s.Save(dir, false) == nil {
			return fmt.Errorf("%w\nthe measurement is kept in %s", saveErr, dir)
		}
		_ = os.Remove(dir) // at worst an empty folder stays
	}
	// A full disk is likely to hold both folders.
	a.clearBar()
	_, _ = a.stderr.Write(s.Bench) // there is nowhere else to turn
	return fmt.Errorf("%w\n%s is not writable either, so the samples are printed above; keep them as a file for benchstat", saveErr, os.TempDir())
}
