//go:build !unix

package poller

import (
	"errors"
	"fmt"
)

func open(backend Backend) (Poller, error) {
	return nil, fmt.Errorf("poller: %s on this system: %w", backend, errors.ErrUnsupported)
}
