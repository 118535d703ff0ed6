package machine

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// A machine is busy if other work takes more than both of these.
const (
	busyShare      = 0.25 // of all its processor time
	busyProcessors = 0.5
)

// readProcStat returns "" on a system that has no such file.
func readProcStat() string {
	stat, _ := os.ReadFile("/proc/stat")
	return string(stat)
}

// checkLoad watches the processors for a moment. The load average will not do,
// as it still remembers flowbench's own compiling.
func (w *Watch) checkLoad(readStat func() string, processors int) {
	before := parseTicks(readStat())
	if before.all == 0 {
		return
	}
	time.Sleep(200 * time.Millisecond)
	after := parseTicks(readStat())

	share := (after.busy - before.busy) / (after.all - before.all)
	if share > busyShare && share*float64(processors) > busyProcessors {
		w.warnOnce(fmt.Sprintf("the machine is busy (%.0f%% of its processor time is in use), so timings will be noisy; "+
			"stop the other work or use a quieter machine", 100*share))
	}
}

// ticks is the time that all the processors have spent since the machine started.
type ticks struct{ busy, all float64 }

// parseTicks reads the first line of /proc/stat.
func parseTicks(stat string) ticks {
	const (
		idle    = 3
		iowait  = 4
		counted = 8 // the columns after these are guests' time, which the first two include
	)
	line, _, _ := strings.Cut(stat, "\n")
	numbers, ok := strings.CutPrefix(line, "cpu ")
	if !ok {
		return ticks{}
	}
	var t ticks
	fields := strings.Fields(numbers)
	for i, field := range fields[:min(len(fields), counted)] {
		n, _ := strconv.ParseFloat(field, 64)
		t.all += n
		if i != idle && i != iowait {
			t.busy += n
		}
	}
	return t
}
