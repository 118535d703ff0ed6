package checkout

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Opens runs a function, and returns which of the named files of the checkout itself were opened meanwhile.
// It finds none where the system has no watch to spare.
func (s *BuildDir) Opens(names []string, run func() error) (opened []string, err error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, run()
	}
	defer unix.Close(fd)
	watched := map[int]string{}
	for _, name := range names {
		path := filepath.Join(s.Top, name)
		// Python opens only its compiled copy of a file.
		compiled, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "__pycache__", strings.TrimSuffix(filepath.Base(path), "py")+"*.pyc"))
		for _, file := range append(compiled, path) {
			if watch, err := unix.InotifyAddWatch(fd, file, unix.IN_OPEN|unix.IN_ONESHOT|unix.IN_DONT_FOLLOW); err == nil {
				watched[watch] = name
			}
		}
	}
	err = run()
	events := make([]byte, 4096)
	n, _ := unix.Read(fd, events)
	for event := range slices.Chunk(events[:max(0, n)], unix.SizeofInotifyEvent) { // those of a file have no name
		if len(event) == unix.SizeofInotifyEvent && binary.NativeEndian.Uint32(event[4:])&unix.IN_OPEN != 0 {
			opened = append(opened, watched[int(binary.NativeEndian.Uint32(event))])
		}
	}
	return opened, err
}
