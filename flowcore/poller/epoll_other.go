//go:build unix && !linux

package poller

import (
	"errors"
	"fmt"
)

func openEpoll() (waiter, error) {
	return nil, fmt.Errorf("poller: epoll on this system: %w", errors.ErrUnsupported)
}
