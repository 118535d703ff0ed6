package machine

import (
	"os"
	"regexp"
	"strings"
)

var modelName = regexp.MustCompile(`(?m)^model name\s*:(.*)$`)

// CPU returns the processor's name, or "".
func CPU() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if m := modelName.FindSubmatch(info); m != nil {
		return strings.TrimSpace(string(m[1]))
	}
	return ""
}
