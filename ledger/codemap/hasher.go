package codemap

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
)

// A hasher compares the tree's files with digests, in memory that does not grow with a file.
type hasher struct {
	tree   fs.FS
	reader *bufio.Reader
}

func newHasher(tree fs.FS) *hasher {
	return &hasher{tree: tree, reader: bufio.NewReaderSize(nil, 64<<10)}
}

var crlf = []byte("\r\n")

// matches reports whether a regular file has the digest, and returns the file's size.
func (h *hasher) matches(ctx context.Context, name string, d digest) (same bool, size int64, err error) {
	info, err := fs.Lstat(h.tree, name)
	if err != nil {
		return false, 0, err
	}
	if !info.Mode().IsRegular() {
		return false, 0, errors.New("it is no longer a regular file")
	}
	size = info.Size()

	asItIs := d.try(size)
	var crlfs int64
	err = h.read(ctx, name, func(chunk []byte) {
		asItIs.write(chunk)
		crlfs += int64(bytes.Count(chunk, crlf))
	})
	if err != nil || asItIs.matches() || crlfs == 0 {
		return asItIs.matches(), size, err
	}

	// Git hashes a file with LF, and may check it out with CRLF. Every file would seem changed.
	withLF := d.try(size - crlfs)
	err = h.read(ctx, name, func(chunk []byte) { withLF.write(bytes.ReplaceAll(chunk, crlf, crlf[1:])) })
	return withLF.matches(), size, err
}

// read passes the file to use in chunks, none of which ends between a CR and its LF.
func (h *hasher) read(ctx context.Context, name string, use func(chunk []byte)) error {
	file, err := h.tree.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	h.reader.Reset(file)
	for ctx.Err() == nil {
		chunk, err := h.reader.Peek(h.reader.Size())
		if errors.Is(err, io.EOF) {
			use(chunk)
			return nil
		}
		if err != nil {
			return err
		}
		chunk = bytes.TrimSuffix(chunk, crlf[:1])
		use(chunk)
		_, _ = h.reader.Discard(len(chunk)) // they are buffered, so it cannot fail
	}
	return ctx.Err()
}

// linkMatches reports whether the digest is of a link's own text, which is what git records.
func (h *hasher) linkMatches(name string, d digest) bool {
	target, err := fs.ReadLink(h.tree, name)
	if err != nil {
		return false
	}
	t := d.try(int64(len(target)))
	t.write([]byte(target))
	return t.matches()
}
