// Package input reads what people type and save: text, decimal numbers, YAML and the prices in it.
// It also suggests the name that a misspelled one was meant to be.
//
// It takes YAML as people write it, with keys in any letter case, and numbers with units and
// separators. What could mean two things is an error that gives the file, the line and the fix.
//
// Only flowbench's own packages are meant to use it, and any release may change it.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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

// Suggest returns the fix for an unknown word: the nearest known one if any is
// near, else a list.
func Suggest(word string, known []string) string {
	const compared = 40 // characters, since the time grows with their square
	cut := func(s string) []rune {
		runes := []rune(fold(s))
		return runes[:min(len(runes), compared)]
	}
	typed := cut(word)
	best := -1
	least := len(typed)/3 + 2 // anything as far as this is another word, not a slip
	for i, candidate := range known {
		if d := distance(typed, cut(candidate)); d < least {
			best = i
			least = d
		}
	}
	if best >= 0 {
		return fmt.Sprintf("did you mean %q?", known[best])
	}
	// A long name, such as a model's, is often typed only in part.
	if i := slices.IndexFunc(known, func(name string) bool { return strings.Contains(fold(name), fold(word)) }); i >= 0 && len(typed) > 3 {
		return fmt.Sprintf("did you mean %q?", known[i])
	}
	return OneOf(known)
}

// OneLetterApart reports whether adding, dropping or changing one character turns a into b.
func OneLetterApart(a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= utf8.UTFMax && distance([]rune(a), []rune(b)) == 1
}

// OneOf returns the fix that lists the known words.
func OneOf(known []string) string { return "use one of " + List(known) }

// List returns the words in quotes, with commas between them. It cuts a long list short.
func List(known []string) string {
	const listed = 24
	var names []string
	for _, name := range known {
		names = append(names, strconv.Quote(name))
	}
	return Join(names, listed)
}

// Join returns at most that many of the items, with commas between them and "..." for any more.
func Join(items []string, most int) string {
	if len(items) > most {
		return strings.Join(items[:most], ", ") + ", ..."
	}
	return strings.Join(items, ", ")
}

// distance counts the insertions, deletions and changes from a to b (Levenshtein's distance).
// Of the usual table it keeps one row, and the cell that the row has just overwritten.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			change := diagonal
			if a[i] != b[j] {
				change++
			}
			diagonal = row[j+1]
			row[j+1] = min(change, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
