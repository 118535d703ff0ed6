package meter

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/usage"
)

// A decoder undoes a body's Content-Encoding, and gives the result to a [usage.Reply]. A body
// has an encoding only if the caller set Accept-Encoding: otherwise net/http has undone it.
type decoder struct {
	reply        *usage.Reply
	gzip         *inflater // nil unless the body is gzip
	isUnreadable bool      // the encoding is one that the meter does not know
}

func newDecoder(header http.Header, reply *usage.Reply) decoder {
	switch strings.ToLower(header.Get("Content-Encoding")) {
	case "", "identity":
		return decoder{reply: reply}
	case "gzip", "x-gzip":
		return decoder{reply: reply, gzip: newInflater(reply)}
	}
	return decoder{reply: reply, isUnreadable: true}
}

// feed takes the next bytes, and reports whether the bill is now known.
func (d decoder) feed(chunk []byte) (over bool) {
	switch {
	case d.gzip != nil:
		d.gzip.feed(chunk)
	case !d.isUnreadable:
		d.reply.Feed(chunk)
	}
	return d.reply.Over()
}

// bill is called once, and last. cut is why no more bytes will come, perhaps io.EOF.
func (d decoder) bill(cut error) ledger.Reply {
	if d.gzip != nil {
		d.gzip.close()
	}
	atEOF := errors.Is(cut, io.EOF)
	switch {
	case d.isUnreadable && atEOF: // the only sign of success that there is
		return d.reply.Unreadable(nil)
	case d.isUnreadable:
		return d.reply.Unreadable(cut)
	case atEOF:
		return d.reply.Bill(io.ErrUnexpectedEOF) // dropped if the answer is whole
	}
	return d.reply.Bill(cut)
}

// An inflater decompresses a copy of a gzip body. Package gzip wants to call Read, but the meter is
// handed the bytes, so a goroutine stands between. The two take turns: the goroutine runs only
// while feed or close waits for it, so the reply needs no lock.
type inflater struct {
	chunks     chan []byte
	needsInput chan struct{} // the goroutine has used its input; closed when it exits
	exited     bool

	pending []byte // the goroutine's
	ended   bool   // the goroutine has seen chunks closed
}

// newInflater starts the goroutine, which close stops.
func newInflater(reply *usage.Reply) *inflater {
	d := &inflater{chunks: make(chan []byte), needsInput: make(chan struct{})}
	go d.inflate(reply)
	d.await()
	return d
}

// await returns when the goroutine has handed the turn back, or has exited.
func (d *inflater) await() {
	_, running := <-d.needsInput
	d.exited = !running
}

func (d *inflater) feed(chunk []byte) {
	if !d.exited {
		d.chunks <- chunk
		d.await()
	}
}

func (d *inflater) close() {
	close(d.chunks)
	d.await() // what was inflated and held back comes out now
}

// inflate stops at bytes that are not gzip, and the reply is then billed as one cut there.
func (d *inflater) inflate(reply *usage.Reply) {
	defer close(d.needsInput)
	input := bufio.NewReader(d) // one for all members, since it reads ahead
	inflated, err := gzip.NewReader(input)
	if err != nil {
		return
	}
	buffer := make([]byte, 4<<10)
	for {
		// Left to itself, gzip holds back a member's end while it looks for the next.
		inflated.Multistream(false)
		n, err := inflated.Read(buffer)
		reply.Feed(buffer[:n])
		if errors.Is(err, io.EOF) {
			err = inflated.Reset(input)
		}
		if err != nil {
			return
		}
	}
}

// Read gives package gzip the chunks, and hands the turn back between them.
func (d *inflater) Read(p []byte) (int, error) {
	for len(d.pending) == 0 {
		if d.ended {
			return 0, io.EOF
		}
		d.needsInput <- struct{}{}
		chunk, more := <-d.chunks
		d.pending = chunk
		d.ended = !more
	}
	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}
