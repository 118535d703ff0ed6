//go:build !unix

package poller

func open(backend Backend) (Poller, error) { return nil, unsupported(backend) }
