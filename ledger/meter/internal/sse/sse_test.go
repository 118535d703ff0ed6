package sse_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/meter/internal/sse"
)

type transcript struct{ strings.Builder }

func (t *transcript) EventName(name []byte) { t.WriteString("<" + string(name) + ">") }
func (t *transcript) EventData(data []byte) { t.Write(data) }
func (t *transcript) EventEnd()             { t.WriteString("|") }

func TestSplitterReadsEveryLineEndInChunksOfAnySize(t *testing.T) {
	long := strings.Repeat("x", 1500)
	stream := ": data: no\nevent: a\nid: 1\ndata: b:c\ndata:d\n\ndatas: no\nretry\n" + long + ":no\ndata:" + long + "\n\ndata:e"
	want := "<a> b:c\nd\n|" + long + "\n|e"
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		input := []byte(strings.ReplaceAll(stream, "\n", lineEnd))
		for size := 1; size <= len(input); size++ {
			var got transcript
			var splitter sse.Splitter
			for chunk := range slices.Chunk(input, size) {
				splitter.Feed(chunk, &got)
			}
			require.Equal(t, want, got.String(), "%q in chunks of %d", lineEnd, size)
		}
	}
}
