package meter

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"

	"github.com/flowbench/flowbench/ledger"
)

// A gzipDecoder inflates a copy of the body. Package gzip pulls its input and the meter
// is pushed it, so a goroutine stands between. The two take turns: the goroutine runs
// only while feed or bill waits for it, so inner needs no lock.
type gzipDecoder struct {
	inner  identityDecoder
	chunks chan []byte
	hungry chan struct{} // the goroutine has used its input; closed when it exits
	exited bool

	pending []byte // the goroutine's
	ended   bool   // the goroutine has seen chunks closed
}

// newGzipDecoder starts the goroutine, which bill stops.
func newGzipDecoder(inner identityDecoder) *gzipDecoder {
	d := &gzipDecoder{inner: inner, chunks: make(chan []byte), hungry: make(chan struct{})}
	go d.inflate()
	d.await()
	return d
}

// await returns when the goroutine has handed the turn back, or has exited.
func (d *gzipDecoder) await() {
	_, running := <-d.hungry
	d.exited = !running
}

func (d *gzipDecoder) feed(chunk []byte) bool {
	if !d.exited {
		d.chunks <- chunk
		d.await()
	}
	return d.inner.reply.Over()
}

func (d *gzipDecoder) streamed() bool { return d.inner.streamed() }

func (d *gzipDecoder) bill(cut error) ledger.Reply {
	close(d.chunks)
	d.await() // what was inflated and held back comes out now
	return d.inner.bill(cut)
}

// inflate stops at bytes that are not gzip, and the reply is then billed as one cut there.
func (d *gzipDecoder) inflate() {
	defer close(d.hungry)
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
		d.inner.feed(buffer[:n])
		if errors.Is(err, io.EOF) {
			err = inflated.Reset(input)
		}
		if err != nil {
			return
		}
	}
}

// Read gives package gzip the chunks, and hands the turn back between them.
func (d *gzipDecoder) Read(p []byte) (int, error) {
	for len(d.pending) == 0 {
		if d.ended {
			return 0, io.EOF
		}
		d.hungry <- struct{}{}
		chunk, more := <-d.chunks
		d.pending = chunk
		d.ended = !more
	}
	n := copy(p, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}
