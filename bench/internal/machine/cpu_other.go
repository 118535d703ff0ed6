//go:build !linux

package machine

import "golang.org/x/sys/unix"

// CPU returns the processor's name, or "".
func CPU() string {
	name, err := unix.Sysctl("machdep.cpu.brand_string")
	if err != nil {
		name, _ = unix.Sysctl("hw.model")
	}
	return name
}
