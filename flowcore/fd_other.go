//go:build !unix

package flowcore

import "errors"

// Without Unix descriptors nothing can be registered with a PollDriver.

func setNonblock(int) error                          { return errors.ErrUnsupported }
func closeFD(int) error                              { return errors.ErrUnsupported }
func transferFD(int, direction, []byte) (int, error) { return 0, errors.ErrUnsupported }
