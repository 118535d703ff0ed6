package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is the error for a file past its limit. The caller adds the fix, which depends on the file.
var ErrTooLarge = errors.New("the file is over the limit")

// Decode returns r's text in UTF-8, without a byte order mark. Windows tools write UTF-16 with such a mark.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadText returns all of r's text, as [Decode] gives it. It refuses more than limit bytes with [ErrTooLarge].
func ReadText(r io.Reader, limit int64) ([]byte, error) {
	tooLarge := fmt.Errorf("%w of %d MiB", ErrTooLarge, limit>>20)
	if file, ok := r.(fs.File); ok { // refuse a file without reading it
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
	}
	limited := &io.LimitedReader{R: r, N: limit + 1}
	text, err := io.ReadAll(Decode(limited))
	if limited.N == 0 {
		return nil, tooLarge
	}
	return text, err
}
