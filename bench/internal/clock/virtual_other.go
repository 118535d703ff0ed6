//go:build !(linux && amd64)

package clock

import (
	"context"
	"fmt"
	"runtime"
)

// Check returns why virtual time cannot be used here.
func Check() error {
	return fmt.Errorf("virtual time needs linux/amd64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)
}

// Virtual returns the error of [Check].
func Virtual(context.Context, Options, Func) (Report, error) { return Report{}, Check() }
