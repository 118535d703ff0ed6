//go:build !linux

package snapshot

import "errors"

// swap does not use two renames: a kill between them would leave no snapshot at all.
func swap(_, _ string) error { return errors.ErrUnsupported }
