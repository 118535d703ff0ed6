//go:build !linux

package poller

import (
	"errors"
	"fmt"
)

func unsupported(backend Backend) error {
	return fmt.Errorf("poller: %s on this system: %w", backend, errors.ErrUnsupported)
}
