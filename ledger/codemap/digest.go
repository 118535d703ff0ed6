package codemap

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
)

// A digest is one of the index's hashes. Its length tells the algorithm, but not whether that was
// given the file or git's blob of it.
type digest struct {
	sum string // the bytes, not their hex
	// named is set if a prefix vouches for the algorithm. Others, such as BLAKE3, have the same lengths.
	named bool
}

// algorithms is by the length of the sum.
var algorithms = map[int]func() hash.Hash{md5.Size: md5.New, sha1.Size: sha1.New, sha256.Size: sha256.New}

func parseDigest(text string) (d digest, ok bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	prefix, digits, named := strings.Cut(text, ":")
	if !named {
		digits = text
	}
	sum, err := hex.DecodeString(digits)
	if err != nil || algorithms[len(sum)] == nil || named && !prefixFits(prefix, len(sum)) {
		return digest{}, false
	}
	return digest{sum: string(sum), named: named}, true
}

func prefixFits(prefix string, length int) bool {
	switch prefix {
	case "md5":
		return length == md5.Size
	case "sha1", "sha-1":
		return length == sha1.Size
	case "sha256", "sha-256":
		return length == sha256.Size
	case "git", "blob":
		return length != md5.Size
	}
	return false
}

// A trial hashes some contents both ways that a digest may have been made: as they are, and as a blob.
type trial struct {
	want        string
	plain, blob hash.Hash
}

func (d digest) try(size int64) trial {
	algorithm := algorithms[len(d.sum)]
	t := trial{want: d.sum, plain: algorithm(), blob: algorithm()}
	fmt.Fprintf(t.blob, "blob %d\x00", size)
	return t
}

func (t trial) write(p []byte) {
	t.plain.Write(p)
	t.blob.Write(p)
}

func (t trial) matches() bool {
	return string(t.plain.Sum(nil)) == t.want || string(t.blob.Sum(nil)) == t.want
}
