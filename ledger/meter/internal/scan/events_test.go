package scan_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

type transcript struct{ strings.Builder }

func (t *transcript) EventName(name []byte) { t.WriteString("<" + string(name) + ">") }
func (t *transcript) EventData(data []byte) { t.Write(data) }
func (t *transcript) EventEnd()             { t.WriteString("|") }

func TestSSEReadsEveryLineEndInChunksOfAnySize(t *testing.T) {
	long := strings.Repeat("x", 1500)
	stream := ": data: no\nevent: a\nid: 1\ndata: b:c\ndata:d\n\ndatas: no\nretry\n" + long + ":no\ndata:" + long + "\n\ndata:e"
	want := "<a> b:c\nd\n|" + long + "\n|e"
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		input := []byte(strings.ReplaceAll(stream, "\n", lineEnd))
		for size := 1; size <= len(input); size++ {
			var got transcript
			var splitter scan.SSE
			for chunk := range slices.Chunk(input, size) {
				splitter.Feed(chunk, &got)
			}
			require.Equal(t, want, got.String(), "%q in chunks of %d", lineEnd, size)
		}
	}
}

func message(headers, payload string) string {
	prelude := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	return string(binary.BigEndian.AppendUint32(prelude, uint32(len(headers)))) + "sum1" + headers + payload + "sum2"
}

func split(awsStream []byte, size int) string {
	var got transcript
	var splitter scan.AWSEvents
	for chunk := range slices.Chunk(awsStream, size) {
		splitter.Feed(chunk, &got)
	}
	return got.String()
}

var awsStream = message("\x01n\x04\x00\x00\x00\x01\x0b:event-type\x07\x00\x05chunk", `{"p":"bytes", "bytes": "Pz8\/YQ==","q":"AAAA"}`) +
	message("\x0b:event-type\x07\x00\x01a\x01z\x07\x02\x58"+strings.Repeat("z", 600), "{}") +
	message("", "") +
	message("\x0f:exception-type\x07\x00\x01b", "no")

func TestAWSEventsReadsMessagesInChunksOfAnySize(t *testing.T) {
	for size := 1; size <= len(awsStream); size++ {
		require.Equal(t, "<chunk>???a|<a>{}||<error><b>no|", split([]byte(awsStream), size), size)
	}
}

func TestADamagedStreamReadsTheSameHoweverItIsSplit(t *testing.T) {
	for at := range len(awsStream) {
		for _, c := range []byte{0, 7, 0xFF} {
			damaged := []byte(awsStream)
			damaged[at] = c
			require.Equal(t, split(damaged, len(damaged)), split(damaged, 1))
		}
	}
}
