// Package sse splits server-sent events that arrive in chunks. It passes data on as it
// comes, so an event of any size needs no memory.
package sse

import "bytes"

// A Sink receives the parts of events. It must not keep the slices that it is given.
type Sink interface {
	// EventName gets the value of an "event" field.
	EventName(name []byte)
	// EventData gets some of a "data" field, with any space after the colon. Each
	// field ends with a newline.
	EventData(data []byte)
	// EventEnd marks a blank line.
	EventEnd()
}

type field uint8

const (
	unknownField field = iota // its colon is still to come
	dataField
	eventField
	otherField // or a comment
)

// lookahead bounds the search for LF, which a stream of CRs would repeat for each line.
const lookahead = 1024

var newline = []byte{'\n'}

// A Splitter holds the state of the current line. The zero value is ready for use.
type Splitter struct {
	field field
	// word is the start of the field's name, and then that of an event's name.
	word     [64]byte
	wordSize int
	afterCR  bool // an LF now would be the second half of a line end
}

// Feed passes the next bytes of the stream to sink.
func (s *Splitter) Feed(chunk []byte, sink Sink) {
	for len(chunk) > 0 {
		if s.afterCR && chunk[0] == '\n' {
			chunk = chunk[1:]
		}
		s.afterCR = false

		ahead := chunk[:min(len(chunk), lookahead)]
		text, _, _ := bytes.Cut(ahead, newline)
		text, _, _ = bytes.Cut(text, []byte{'\r'})
		s.addToLine(text, sink)
		chunk = chunk[len(text):]
		if len(text) < len(ahead) {
			s.afterCR = chunk[0] == '\r'
			chunk = chunk[1:]
			s.endLine(sink)
		}
	}
}

// addToLine takes a piece of a line. A comment is a field whose name is empty.
func (s *Splitter) addToLine(text []byte, sink Sink) {
	if s.field == unknownField {
		name, value, hasColon := bytes.Cut(text, []byte{':'})
		s.addToWord(name)
		if !hasColon {
			return
		}
		s.field = fieldNamed(s.word[:s.wordSize])
		s.wordSize = 0
		text = value
	}
	switch s.field {
	case dataField:
		sink.EventData(text)
	case eventField:
		s.addToWord(text)
	}
}

// addToWord drops what does not fit: no name that matters is so long.
func (s *Splitter) addToWord(text []byte) {
	s.wordSize += copy(s.word[s.wordSize:], text)
}

func fieldNamed(name []byte) field {
	switch string(name) {
	case "data":
		return dataField
	case "event":
		return eventField
	}
	return otherField
}

// endLine ignores a line with text and no colon, which has no value to pass on.
func (s *Splitter) endLine(sink Sink) {
	switch {
	case s.field == dataField:
		sink.EventData(newline)
	case s.field == eventField:
		sink.EventName(bytes.TrimSpace(s.word[:s.wordSize]))
	case s.field == unknownField && s.wordSize == 0:
		sink.EventEnd()
	}
	s.field = unknownField
	s.wordSize = 0
}
