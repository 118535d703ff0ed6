//go:build !linux

package checkout

// Opens runs a function. On Linux it also returns which of the named files of the checkout were opened meanwhile.
func (s *BuildDir) Opens(_ []string, run func() error) ([]string, error) { return nil, run() }
