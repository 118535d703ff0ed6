//go:build linux && amd64

package clock

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// clockIDs is how many clocks the kernel has with a fixed ID.
const clockIDs = unix.CLOCK_TAI + 1

// A timeTable has the time on every clock. The rows of the clocks of CPU time are zero.
type timeTable struct {
	Clocks    [clockIDs]unix.Timespec
	TimeOfDay unix.Timeval
}

const timeTableSize = 16 * (clockIDs + 1)

// uptime is what the monotonic clocks show when a run starts.
const uptime = 24 * time.Hour

// origin returns what a clock showed when the run started. It returns false for one that stays real.
func (t *tracer) origin(clock int32) (time.Duration, bool) {
	switch clock {
	case unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_REALTIME_ALARM, unix.CLOCK_TAI:
		return time.Duration(t.epoch.UnixNano()), true
	case unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME, unix.CLOCK_BOOTTIME_ALARM:
		return uptime, true
	}
	return 0, false
}

// setTime moves the clock of every process.
func (t *tracer) setTime(now time.Duration) {
	t.now = now
	for clock := range int32(clockIDs) {
		if origin, isVirtual := t.origin(clock); isVirtual {
			t.table.Clocks[clock] = unix.NsecToTimespec(int64(origin + now))
		}
	}
	wall := t.table.Clocks[unix.CLOCK_REALTIME]
	t.table.TimeOfDay = unix.Timeval{Sec: wall.Sec, Usec: wall.Nsec / 1000}
	for _, p := range t.processes {
		if p.table != 0 {
			store(p, p.table, t.table)
		}
	}
}

// A vdsoPatch is the writes that make a vDSO read the table. Every process has the same vDSO, so it is worked out once.
type vdsoPatch struct {
	table  int            // its offset
	writes map[int][]byte // by offset
}

// loadPatch puts the table and the code at the end of the vDSO's last page, past all that a program uses.
var loadPatch = sync.OnceValues(func() (*vdsoPatch, error) {
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	address, err := findVDSO(os.Getpid())
	if err != nil {
		return nil, err
	}
	image := make([]byte, 16*os.Getpagesize())
	_, _ = memory.ReadAt(image, int64(address)) // it stops at the end of the mapping
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	code, starts := clockFunctions()
	used, page := int(file.Progs[0].Filesz), os.Getpagesize()
	patch := &vdsoPatch{table: (used+page-1)/page*page - len(code) - timeTableSize}
	if patch.table < used {
		return nil, errors.New("this kernel's vDSO has no room for a table")
	}
	codeStart := patch.table + timeTableSize
	patch.writes = map[int][]byte{codeStart: code}
	for _, symbol := range symbols {
		if start, isReplaced := starts[symbol.Name]; isReplaced {
			patch.writes[int(symbol.Value)] = jump(int(symbol.Value), codeStart+start)
		}
	}
	return patch, nil
})

// findVDSO returns its address, from the auxiliary vector.
func findVDSO(pid int) (uint64, error) {
	const sysinfoEHDR = 33
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	for ; err == nil && len(vector) >= 16; vector = vector[16:] {
		if binary.NativeEndian.Uint64(vector) == sysinfoEHDR {
			return binary.NativeEndian.Uint64(vector[8:]), nil
		}
	}
	return 0, errors.Join(errors.New("its vDSO was not found, as in a 32-bit program"), err)
}

// patchVDSO is for a process that has just loaded a program. Writing to the page makes it the process's own copy.
func (t *tracer) patchVDSO(p *process) error {
	address, err := findVDSO(p.id)
	if err != nil {
		return err
	}
	for offset, code := range t.patch.writes {
		if _, err := unix.Pwrite(p.memory, code, int64(address)+int64(offset)); err != nil {
			return fmt.Errorf("its vDSO cannot be patched: %w", err)
		}
	}
	p.table = address + uint64(t.patch.table)
	store(p, p.table, t.table)
	return nil
}

// These answer a program that asks the kernel for the time, and not the vDSO.

func (t *tracer) clockGettime(c *call) {
	if _, isVirtual := t.origin(c.int(0)); isVirtual {
		store(c.process, *c.arg(1), t.table.Clocks[c.int(0)])
		c.answer(0)
	}
}

func (t *tracer) gettimeofday(c *call) {
	store(c.process, *c.arg(0), t.table.TimeOfDay)
	store(c.process, *c.arg(1), uint64(0))
	c.answer(0)
}

func (t *tracer) time(c *call) {
	store(c.process, *c.arg(0), t.table.TimeOfDay.Sec)
	c.answer(t.table.TimeOfDay.Sec)
}

// times returns a clock in ticks, beside CPU times that only the kernel knows.
func (t *tracer) times(c *call) {
	const tick = 10 * time.Millisecond
	c.thread.onReturn = func(c *call) { c.setResult(int64((uptime + t.now) / tick)) }
}
