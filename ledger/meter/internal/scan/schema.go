// Package scan reads bytes that arrive in chunks, in a fixed amount of memory. [JSON] picks a few
// values out of a document. [SSE] and [AWSEvents] split a stream into events, and pass each one's
// data on as it comes.
//
// The meter sees a reply only as its caller reads it, and must not delay or keep it. So it cannot
// use encoding/json or bufio, which pull their input and hold a whole value or line.
//
// Nothing here validates. Malformed input gives some results or none, and the same ones however
// it is split into chunks.
package scan

import "strings"

// A Kind is the type of a [Value].
type Kind uint8

// The kinds of value.
const (
	String  Kind = iota
	Literal      // a number, true, false, or any other word without quotes
	Null
	Object
	Array
)

// MaxText is how much of a string or a literal is kept.
const MaxText = 256

// A Value is a JSON value that has just ended.
type Value struct {
	Kind Kind
	// Text is the start of a string, unescaped, or of a literal. It is valid only
	// during the visit. An escaped half of a surrogate pair reads as "??".
	Text []byte
	// Size is the length that Text would have if it were whole.
	Size int64
	// Span is how many bytes of the input the value took.
	Span int64
}

// Is reports whether the value's text is s.
func (v Value) Is(s string) bool { return string(v.Text) == s }

// Paths says what to do with the values at each path.
//
// A path is member names joined by dots, and "" is the whole document. A step can give
// alternatives, as in "a|b.c". Arrays take no step: "a.b" finds b in {"a":[{"b":1}]},
// and "a" visits each element and then the array.
//
// A last step of "*" takes what no other path does: "a.*" visits the other members of a,
// at any depth. It leaves out what is inside a member that a path ends at and none goes through.
type Paths[T any] map[string]func(*T, Value)

// A Schema is a tree of the paths that are wanted. It never changes once it is made.
type Schema[T any] struct {
	name    string
	visit   func(*T, Value) // nil if only members are wanted
	members []*Schema[T]    // so few that a search beats a map
	other   *Schema[T]      // for any other member; nil if those are not wanted
}

// NewSchema joins sets of paths. It panics if a path is given twice.
func NewSchema[T any](sets ...Paths[T]) *Schema[T] {
	root := &Schema[T]{}
	for _, paths := range sets {
		for path, visit := range paths {
			root.add(path, visit)
		}
	}
	root.inherit(nil)
	return root
}

func (s *Schema[T]) add(path string, visit func(*T, Value)) {
	if path == "" {
		if s.visit != nil {
			panic("scan: two paths end at " + s.name)
		}
		s.visit = visit
		return
	}
	if path == "*" {
		s.other = &Schema[T]{visit: visit}
		s.other.other = s.other
		return
	}
	step, rest, _ := strings.Cut(path, ".")
	for name := range strings.SplitSeq(step, "|") {
		member := s.member([]byte(name))
		if member == s.other {
			member = &Schema[T]{name: name}
			s.members = append(s.members, member)
		}
		member.add(rest, visit)
	}
}

// inherit hands each "*" down to the objects beneath it.
func (s *Schema[T]) inherit(other *Schema[T]) {
	if s.other == nil && len(s.members) > 0 {
		s.other = other
	}
	for _, member := range s.members {
		member.inherit(s.other)
	}
}

// member returns nil if nothing is wanted under that name.
func (s *Schema[T]) member(name []byte) *Schema[T] {
	for _, member := range s.members {
		if member.name == string(name) {
			return member
		}
	}
	return s.other
}
