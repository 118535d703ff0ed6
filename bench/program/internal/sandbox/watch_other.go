//go:build !linux

package sandbox

// Here connections and children cannot be watched, which the run's escapes say.

func watchConnections() bool { return false }

type childMark struct{}

func markChildren() childMark { return childMark{} }

func (childMark) anySince() bool { return false }
