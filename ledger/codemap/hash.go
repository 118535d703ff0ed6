package codemap

import (
	"bufio"
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"slices"
	"strings"
)

// A digest is one of the index's hashes. Its length tells the algorithm, but not whether that was
// given the file or git's blob of it.
type digest struct {
	sum string // the bytes, not their hex
	// hasPrefix is set if the text named the algorithm. Others, such as BLAKE3, have the same lengths.
	hasPrefix bool
}

// algorithms is by the length of the sum.
var algorithms = map[int]func() hash.Hash{md5.Size: md5.New, sha1.Size: sha1.New, sha256.Size: sha256.New}

func parseDigest(text string) (d digest, ok bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	prefix, digits, hasPrefix := strings.Cut(text, ":")
	if !hasPrefix {
		digits = text
	}
	sum, err := hex.DecodeString(digits)
	if err != nil || algorithms[len(sum)] == nil || hasPrefix && !slices.Contains(prefixSizes[prefix], len(sum)) {
		return digest{}, false
	}
	return digest{sum: string(sum), hasPrefix: hasPrefix}, true
}

// prefixSizes has the lengths that a sum can have after each prefix.
var prefixSizes = map[string][]int{
	"md5":     {md5.Size},
	"sha1":    {sha1.Size},
	"sha-1":   {sha1.Size},
	"sha256":  {sha256.Size},
	"sha-256": {sha256.Size},
	"git":     {sha1.Size, sha256.Size},
	"blob":    {sha1.Size, sha256.Size},
}

// matches reports whether what write gives has the digest, either as it is or as git's blob of that size.
func (d digest) matches(size int64, write func(io.Writer)) bool {
	plain := algorithms[len(d.sum)]()
	blob := algorithms[len(d.sum)]()
	fmt.Fprintf(blob, "blob %d\x00", size)
	write(io.MultiWriter(plain, blob))
	return string(plain.Sum(nil)) == d.sum || string(blob.Sum(nil)) == d.sum
}

// digestOf returns the digest that a file's hashes agree on, or the reason why there is none.
func digestOf(hashes []string) (agreed digest, reason string) {
	sums := map[string]bool{}
	for _, hash := range hashes {
		d, ok := parseDigest(hash)
		if !ok {
			return digest{}, noHash
		}
		sums[d.sum] = true
		agreed = digest{sum: d.sum, hasPrefix: agreed.hasPrefix || d.hasPrefix}
	}
	if len(sums) > 1 {
		return digest{}, twoHashes
	}
	return agreed, ""
}

// A hasher compares the tree's files with digests, in memory that does not grow with a file.
type hasher struct {
	tree   fs.FS
	reader *bufio.Reader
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

	var crlfs int64
	same = d.matches(size, func(sum io.Writer) {
		err = h.read(ctx, name, func(chunk []byte) {
			_, _ = sum.Write(chunk) // a hash cannot fail
			crlfs += int64(bytes.Count(chunk, crlf))
		})
	})
	if err != nil || same || crlfs == 0 {
		return same, size, err
	}

	// Git hashes a file with LF, and may check it out with CRLF. Every file would seem changed.
	same = d.matches(size-crlfs, func(sum io.Writer) {
		err = h.read(ctx, name, func(chunk []byte) { _, _ = sum.Write(bytes.ReplaceAll(chunk, crlf, crlf[1:])) })
	})
	return same, size, err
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
	return err == nil && d.matches(int64(len(target)), func(sum io.Writer) { _, _ = io.WriteString(sum, target) })
}
