package meter

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/wire"
)

// A decoder follows a reply's body in its Content-Encoding. A reply has one only if the
// caller set Accept-Encoding: otherwise net/http has undone it.
type decoder interface {
	// feed takes the next bytes, and reports whether the bill is now known.
	feed(chunk []byte) (over bool)
	// streamed reports whether the model may still be writing, so that reading on would cost.
	streamed() bool
	// bill is called once, and last. cut is why no more bytes will come, perhaps io.EOF.
	bill(cut error) ledger.Reply
}

func newDecoder(header http.Header, request *wire.Request) decoder {
	plain := identityDecoder{request.NewReply(header)}
	switch strings.ToLower(header.Get("Content-Encoding")) {
	case "", "identity":
		return plain
	case "gzip", "x-gzip":
		return newGzipDecoder(plain)
	}
	return opaqueDecoder{request: request, isStream: plain.streamed()}
}

// An identityDecoder reads a body that is not compressed.
type identityDecoder struct{ reply *wire.Reply }

func (d identityDecoder) feed(chunk []byte) bool {
	d.reply.Feed(chunk)
	return d.reply.Over()
}

func (d identityDecoder) streamed() bool { return d.reply.Streamed() }

func (d identityDecoder) bill(cut error) ledger.Reply {
	if errors.Is(cut, io.EOF) {
		cut = io.ErrUnexpectedEOF // dropped if the answer is whole
	}
	return d.reply.Bill(cut)
}

// An opaqueDecoder stands in for an encoding that the meter cannot read.
type opaqueDecoder struct {
	request  *wire.Request
	isStream bool
}

func (opaqueDecoder) feed([]byte) bool { return false }

func (d opaqueDecoder) streamed() bool { return d.isStream }

func (d opaqueDecoder) bill(cut error) ledger.Reply {
	if errors.Is(cut, io.EOF) {
		cut = nil // the only sign of success that there is
	}
	return d.request.Unreadable(cut)
}
