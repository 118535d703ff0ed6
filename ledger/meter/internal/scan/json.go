package scan

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxDepth is the deepest nesting at which a value can be found. What lies deeper is
// skipped, which needs only a count.
const maxDepth = 16

// A state is where a chunk ended, and so where the next one resumes.
type state uint8

const (
	betweenTokens state = iota
	inString
	inEscape
	inLiteral
)

// A container is an open object or array in which something is wanted.
type container[T any] struct {
	schema *Schema[T]
	kind   Kind
	start  int64
}

// A JSON scans one JSON document after another, and visits the values that its [Schema] names.
// Call Reset first.
type JSON[T any] struct {
	root   *Schema[T]
	target *T

	chunk  []byte // nil between calls of Feed, so that the caller's buffer is not kept
	pos    int    // of the next byte in chunk
	before int64  // bytes in earlier chunks
	state  state

	open    [maxDepth]container[T]
	depth   int
	skipped int        // open containers that are being skipped, inside those in open
	next    *Schema[T] // of the coming or the current value; nil if it is not wanted
	atName  bool       // the coming or the current string names a member
	start   int64      // of the current value, unless that is in open

	token token
}

// Reset forgets any unfinished document. The schema's functions will be given target.
func (s *JSON[T]) Reset(schema *Schema[T], target *T) {
	s.root = schema
	s.target = target
	s.state = betweenTokens
	s.depth = 0
	s.skipped = 0
	s.next = schema
	s.atName = false
}

// Feed scans the next bytes, and visits each wanted value that ends in them. A literal
// ends only at the byte after it, so a number that is cut short is never visited.
func (s *JSON[T]) Feed(chunk []byte) {
	s.chunk = chunk
	s.pos = 0
	for s.pos < len(chunk) {
		switch {
		case s.state == inString:
			s.scanString()
		case s.state == inEscape:
			s.scanEscape()
		case s.state == inLiteral:
			s.scanLiteral()
		case s.skipped > 0:
			s.skip()
		default:
			s.scanStructure()
		}
	}
	s.before += int64(len(chunk))
	s.chunk = nil
}

func (s *JSON[T]) offset() int64 { return s.before + int64(s.pos) }

// scanStructure takes one byte between tokens.
func (s *JSON[T]) scanStructure() {
	c := s.chunk[s.pos]
	s.start = s.offset()
	s.pos++
	switch c {
	case ' ', '\t', '\r', '\n', ':', ',':
	case '{':
		s.enter(Object)
	case '[':
		s.enter(Array)
	case '}', ']':
		s.leave()
	case '"':
		s.token.reset()
		s.state = inString
	default:
		s.token.reset()
		s.state = inLiteral
		s.pos--
	}
}

// enter opens a container, or starts to skip it.
func (s *JSON[T]) enter(kind Kind) {
	if s.next == nil || s.depth == maxDepth {
		s.next = nil
		s.atName = false
		s.skipped = 1
		return
	}
	s.open[s.depth] = container[T]{schema: s.next, kind: kind, start: s.start}
	s.depth++
	s.expectNext()
}

// leave closes the innermost container, whichever bracket it was. A stray one is ignored.
func (s *JSON[T]) leave() {
	if s.depth == 0 {
		return
	}
	s.depth--
	closed := s.open[s.depth]
	s.next = closed.schema
	s.start = closed.start
	s.token.reset()
	s.endValue(closed.kind)
}

// skip runs to the next string, or to the end of the container that is not wanted.
func (s *JSON[T]) skip() {
	for i, c := range s.chunk[s.pos:] {
		switch c {
		case '"':
			s.pos += i + 1
			s.state = inString
			return
		case '{', '[':
			s.skipped++
		case '}', ']':
			s.skipped--
			if s.skipped == 0 {
				s.pos += i + 1
				s.expectNext()
				return
			}
		}
	}
	s.pos = len(s.chunk)
}

// endValue visits the value that has just been read, if it is wanted.
func (s *JSON[T]) endValue(kind Kind) {
	if s.next != nil && s.next.visit != nil {
		s.next.visit(s.target, Value{Kind: kind, Text: s.token.text(), Size: s.token.size, Span: s.offset() - s.start})
	}
	s.expectNext()
}

// expectNext prepares for a document, an element or a member's name. In an object
// names and values take turns, so commas and colons tell nothing more.
func (s *JSON[T]) expectNext() {
	s.atName = false
	switch {
	case s.depth == 0:
		s.next = s.root
	case s.open[s.depth-1].kind == Array:
		s.next = s.open[s.depth-1].schema
	default:
		s.next = nil
		s.atName = true
	}
}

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
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		return "\b\f\n\r\t"[i]
	}
	return c
}

// lookahead bounds each search for a closing quote or an LF, since the search starts again after
// every escape or CR. Without it, a long run of those would take quadratic time.
const lookahead = 512

// scanString takes a run of plain bytes, and the quote or backslash after it.
func (s *JSON[T]) scanString() {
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
func (s *JSON[T]) endString() {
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

func (s *JSON[T]) scanEscape() {
	done := s.token.addEscaped(s.chunk[s.pos])
	s.pos++
	if done {
		s.state = inString
	}
}

// scanLiteral leaves the byte that ends a literal to be read as structure.
func (s *JSON[T]) scanLiteral() {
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
