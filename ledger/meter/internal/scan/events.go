package scan

import (
	"bytes"
	"encoding/binary"
	"strings"
)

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

var newline = []byte{'\n'}

// An SSE splits a stream of server-sent events. The zero value is ready for use.
type SSE struct {
	field field
	// word is the start of the field's name, and then that of an event's name.
	word     [64]byte
	wordSize int
	afterCR  bool // an LF now would be the second half of a line end
}

// Feed passes the next bytes of the stream to sink.
func (s *SSE) Feed(chunk []byte, sink Sink) {
	for len(chunk) > 0 {
		if s.afterCR && chunk[0] == '\n' {
			chunk = chunk[1:]
		}
		s.afterCR = false

		ahead := chunk[:min(len(chunk), lookahead)]
		text := upTo(upTo(ahead, '\n'), '\r')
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
func (s *SSE) addToLine(text []byte, sink Sink) {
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
func (s *SSE) addToWord(text []byte) {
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
func (s *SSE) endLine(sink Sink) {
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

const (
	preludeSize  = 12
	checksumSize = 4
	stringType   = 7
)

// valueSizes has the size of a header's value for each type. Those of -1 state their own.
var valueSizes = [...]int{0, 0, 1, 2, 4, 8, -1, -1, 8, 16}

// An AWSEvents splits AWS's binary event stream, in which Bedrock streams its replies. The zero
// value is ready for use.
//
// A message is its length, the length of its headers, a checksum, the headers, a payload and
// another checksum (aws-sdk-go-v2, aws/protocol/eventstream). The checksums are left to the caller's SDK.
type AWSEvents struct {
	head   [512]byte // the prelude, and as much of the headers as fits
	offset int64     // of the next byte in the message
	broken bool      // the lengths made no sense, so no later message can be found

	isChunk bool
	chunk   chunkDecoder
}

// Feed passes the next bytes of the stream to sink. An event's name is its type. An
// exception is named "error", and then by its own type. The data of a "chunk" is what
// its payload holds in base64, which is the model's own event.
func (s *AWSEvents) Feed(data []byte, sink Sink) {
	for len(data) > 0 && !s.broken {
		if s.offset < preludeSize {
			data = s.keep(data, preludeSize)
			continue
		}
		end := int64(binary.BigEndian.Uint32(s.head[:]))
		headersEnd := preludeSize + int64(binary.BigEndian.Uint32(s.head[4:]))
		payloadEnd := end - checksumSize
		switch {
		case payloadEnd < headersEnd:
			s.broken = true
		case s.offset < headersEnd:
			if data = s.keep(data, headersEnd); s.offset == headersEnd {
				s.readHeaders(s.head[preludeSize:min(headersEnd, int64(len(s.head)))], sink)
			}
		case s.offset < payloadEnd:
			var payload []byte
			payload, data = s.take(data, payloadEnd)
			if s.isChunk {
				s.chunk.feed(payload, sink)
			} else {
				sink.EventData(payload)
			}
		default:
			if _, data = s.take(data, end); s.offset == end {
				s.offset, s.isChunk = 0, false
				sink.EventEnd()
			}
		}
	}
}

// take splits off the bytes that lie before an offset in the message.
func (s *AWSEvents) take(data []byte, until int64) (taken, rest []byte) {
	n := min(int64(len(data)), until-s.offset)
	s.offset += n
	return data[:n], data[n:]
}

// keep is take for bytes that belong in head.
func (s *AWSEvents) keep(data []byte, until int64) (rest []byte) {
	room := s.head[min(s.offset, int64(len(s.head))):]
	taken, rest := s.take(data, until)
	copy(room, taken)
	return rest
}

func (s *AWSEvents) readHeaders(headers []byte, sink Sink) {
	for len(headers) > 0 {
		var name, text []byte
		name, text, headers = cutHeader(headers)
		switch string(name) {
		case ":event-type":
			s.isChunk = string(text) == "chunk"
			s.chunk = chunkDecoder{decoded: s.chunk.decoded}
			sink.EventName(text)
		case ":exception-type", ":error-code":
			sink.EventName([]byte("error"))
			sink.EventName(text)
		}
	}
}

// cutHeader returns no name for a header that is not a string, and nothing for one that is not whole.
func cutHeader(headers []byte) (name, text, rest []byte) {
	typeAt := 1 + int(headers[0])
	if typeAt >= len(headers) || int(headers[typeAt]) >= len(valueSizes) {
		return nil, nil, nil
	}
	rest = headers[typeAt+1:]
	size := valueSizes[headers[typeAt]]
	if size < 0 && len(rest) >= 2 {
		size, rest = int(binary.BigEndian.Uint16(rest)), rest[2:]
	}
	switch {
	case size < 0 || size > len(rest):
		return nil, nil, nil
	case headers[typeAt] != stringType:
		return nil, nil, rest[size:]
	}
	return headers[1:typeAt], rest[:size], rest[size:]
}

const (
	chunkKey = `"bytes"`
	alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
)

// A chunkDecoder finds the base64 in a payload such as {"bytes":"e30=","p":"abc"}, and
// decodes it in pieces of any size. Package base64 would need them in fours.
type chunkDecoder struct {
	matched int // bytes of chunkKey
	quotes  int // seen after it: the value lies between the first and the second
	bits    uint
	nBits   int
	decoded []byte
}

func (d *chunkDecoder) feed(payload []byte, sink Sink) {
	const most = 1 << 10
	for _, c := range payload {
		switch {
		case d.matched < len(chunkKey):
			d.match(c)
		case c == ',' && d.quotes == 0: // it was a value, and not the key
			d.matched = 0
		case c == '"':
			d.quotes++
		case d.quotes == 1:
			d.decode(c)
		}
		if len(d.decoded) == most {
			d.flush(sink)
		}
	}
	d.flush(sink)
}

func (d *chunkDecoder) match(c byte) {
	if c != chunkKey[d.matched] {
		d.matched = 0
	}
	if c == chunkKey[d.matched] {
		d.matched++
	}
}

// decode passes over padding, and the backslash that JSON may put before a slash.
func (d *chunkDecoder) decode(c byte) {
	digit := strings.IndexByte(alphabet, c)
	if digit < 0 {
		return
	}
	d.bits = d.bits<<6 | uint(digit)
	if d.nBits += 6; d.nBits >= 8 {
		d.nBits -= 8
		d.decoded = append(d.decoded, byte(d.bits>>d.nBits))
	}
}

func (d *chunkDecoder) flush(sink Sink) {
	sink.EventData(d.decoded)
	d.decoded = d.decoded[:0]
}
