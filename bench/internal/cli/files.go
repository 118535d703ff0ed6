package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

func refuseToOverwrite(output string, inputs ...string) error {
	out, _ := os.Stat(output) // nil if there is nothing to lose
	for _, input := range inputs {
		if in, err := os.Stat(input); err == nil && out != nil && os.SameFile(in, out) {
			return fmt.Errorf("-o %s would overwrite an input; choose another file", output)
		}
	}
	return nil
}

// writeWhole replaces a file only once all of the new one is written.
func writeWhole(path string, data []byte) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o666)
	info, _ := os.Stat(path)
	if info != nil {
		mode = info.Mode()
	}
	if mode.IsRegular() {
		draft := path + ".draft" + strconv.Itoa(os.Getpid())
		if err = os.WriteFile(draft, data, mode); err == nil {
			err = os.Rename(draft, path)
		}
		_ = os.Remove(draft) // gone already, unless something failed
	} else {
		err = os.WriteFile(path, data, mode) // such as /dev/stdout
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; choose a writable folder with free space", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}
