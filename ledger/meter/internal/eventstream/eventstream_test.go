package eventstream_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/meter/internal/eventstream"
)

type transcript struct{ text []byte }

func (t *transcript) EventName(name []byte) { t.text = append(t.text, "<"+string(name)+">"...) }
func (t *transcript) EventData(data []byte) { t.text = append(t.text, data...) }
func (t *transcript) EventEnd()             { t.text = append(t.text, '|') }

func message(headers, payload string) string {
	prelude := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	return string(binary.BigEndian.AppendUint32(prelude, uint32(len(headers)))) + "sum1" + headers + payload + "sum2"
}

func split(stream []byte, size int) string {
	var got transcript
	var splitter eventstream.Splitter
	for chunk := range slices.Chunk(stream, size) {
		splitter.Feed(chunk, &got)
	}
	return string(got.text)
}

var stream = message("\x01n\x04\x00\x00\x00\x01\x0b:event-type\x07\x00\x05chunk", `{"p":"bytes", "bytes": "Pz8\/YQ==","q":"AAAA"}`) +
	message("\x0b:event-type\x07\x00\x01a\x01z\x07\x02\x58"+strings.Repeat("z", 600), "{}") +
	message("", "") +
	message("\x0f:exception-type\x07\x00\x01b", "no")

func TestSplitterReadsMessagesInChunksOfAnySize(t *testing.T) {
	for size := 1; size <= len(stream); size++ {
		require.Equal(t, "<chunk>???a|<a>{}||<error><b>no|", split([]byte(stream), size), size)
	}
}

func TestADamagedStreamReadsTheSameHoweverItIsSplit(t *testing.T) {
	for at := range len(stream) {
		for _, c := range []byte{0, 7, 0xFF} {
			damaged := []byte(stream)
			damaged[at] = c
			require.Equal(t, split(damaged, len(damaged)), split(damaged, 1))
		}
	}
}
