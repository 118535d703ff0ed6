package jsonscan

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

// A Scanner visits the wanted values of one document after another. Call Reset first.
type Scanner[T any] struct {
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
func (s *Scanner[T]) Reset(schema *Schema[T], target *T) {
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
func (s *Scanner[T]) Feed(chunk []byte) {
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

func (s *Scanner[T]) offset() int64 { return s.before + int64(s.pos) }

// scanStructure takes one byte between tokens.
func (s *Scanner[T]) scanStructure() {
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
func (s *Scanner[T]) enter(kind Kind) {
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
func (s *Scanner[T]) leave() {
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
func (s *Scanner[T]) skip() {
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
func (s *Scanner[T]) endValue(kind Kind) {
	if s.next != nil && s.next.visit != nil {
		s.next.visit(s.target, Value{Kind: kind, Text: s.token.text(), Size: s.token.size, Span: s.offset() - s.start})
	}
	s.expectNext()
}

// expectNext prepares for a document, an element or a member's name. In an object
// names and values take turns, so commas and colons tell nothing more.
func (s *Scanner[T]) expectNext() {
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
