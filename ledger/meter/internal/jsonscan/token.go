package jsonscan

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// A token is the string or the literal that is being read.
type token struct {
	head [MaxText]byte
	size int64

	escape     [len("u0000")]byte // what has come after a backslash
	escapeSize int
}

func (t *token) reset() { t.size = 0 }

func (t *token) text() []byte { return t.head[:min(t.size, MaxText)] }

// add counts all of text, and keeps what fits.
func (t *token) add(text []byte) {
	if t.size < MaxText {
		copy(t.head[t.size:], text)
	}
	t.size += int64(len(text))
}

// addEscaped takes one byte of an escape, and reports whether it was the last.
func (t *token) addEscaped(c byte) (done bool) {
	t.escape[t.escapeSize] = c
	t.escapeSize++
	if t.escape[0] != 'u' {
		t.add([]byte{unescape(c)})
		return true
	}
	if t.escapeSize < len(t.escape) {
		return false
	}
	code, _ := strconv.ParseUint(string(t.escape[1:]), 16, 16) // 0 if it is not hex
	if utf16.IsSurrogate(rune(code)) {
		t.add([]byte("??")) // so that a pair has its true size of four bytes
		return true
	}
	var encoded [utf8.UTFMax]byte
	t.add(utf8.AppendRune(encoded[:0], rune(code)))
	return true
}

func unescape(c byte) byte {
	switch c {
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	}
	return c
}

// lookahead bounds the search for a closing quote, which starts anew after each escape.
// Without it, a long string of escapes would take quadratic time.
const lookahead = 512

// scanString takes a run of plain bytes, and the quote or backslash after it.
func (s *Scanner[T]) scanString() {
	ahead := s.chunk[s.pos:min(len(s.chunk), s.pos+lookahead)]
	plain := upTo(upTo(ahead, '"'), '\\')
	if s.atName || s.next != nil {
		s.token.add(plain)
	}
	s.pos += len(plain)
	if len(plain) == len(ahead) {
		return
	}
	s.pos++
	if ahead[len(plain)] == '\\' {
		s.token.escapeSize = 0
		s.state = inEscape
		return
	}
	s.endString()
}

func upTo(text []byte, c byte) []byte {
	if i := bytes.IndexByte(text, c); i >= 0 {
		return text[:i]
	}
	return text
}

// endString looks a name up, or visits a value. A string in a skipped container was
// read only so that its brackets would not be counted.
func (s *Scanner[T]) endString() {
	s.state = betweenTokens
	switch {
	case s.skipped > 0:
	case s.atName:
		s.atName = false
		s.next = s.open[s.depth-1].schema.member(s.token.text())
	default:
		s.endValue(String)
	}
}

func (s *Scanner[T]) scanEscape() {
	done := s.token.addEscaped(s.chunk[s.pos])
	s.pos++
	if done {
		s.state = inString
	}
}

// scanLiteral leaves the byte that ends a literal to be read as structure.
func (s *Scanner[T]) scanLiteral() {
	from := s.pos
	for s.pos < len(s.chunk) && !endsLiteral(s.chunk[s.pos]) {
		s.pos++
	}
	s.token.add(s.chunk[from:s.pos])
	if s.pos == len(s.chunk) {
		return
	}
	s.state = betweenTokens
	if string(s.token.text()) == "null" {
		s.endValue(Null)
		return
	}
	s.endValue(Literal)
}

func endsLiteral(c byte) bool {
	switch c {
	case ',', '}', ']', ' ', '\t', '\r', '\n':
		return true
	}
	return false
}
