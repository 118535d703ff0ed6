package cli

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

// A requestLog writes a line for each request that serve turns down, or has no recording for. No request waits for it,
// since a script may give serve a pipe for its errors, and read that only at the end.
type requestLog struct {
	to      io.Writer
	lines   chan string
	dropped atomic.Int64 // the lines that found the queue full
	written chan struct{}
}

func newRequestLog(to io.Writer) *requestLog {
	const mostQueued = 10_000
	return &requestLog{to: to, lines: make(chan string, mostQueued), written: make(chan struct{})}
}

// add leaves out the request's query, since Gemini's key may be in it.
func (l *requestLog) add(r *http.Request, status int, reason string) {
	line := fmt.Sprintf("%d %.20s %.200s: %s", status, r.Method, r.URL.EscapedPath(), strings.TrimPrefix(reason, "flowbench: "))
	l.addLines(line)
}

// addLines keeps them together.
func (l *requestLog) addLines(lines ...string) {
	for i := range lines {
		lines[i] = strings.Map(printable, lines[i])
	}
	select {
	case l.lines <- strings.Join(lines, "\n"):
	default:
		l.dropped.Add(1)
	}
}

// printable keeps a request that the reason quotes from starting a line, or from steering the terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

// write runs until the log is closed.
func (l *requestLog) write() {
	defer close(l.written)
	for line := range l.lines {
		fmt.Fprintln(l.to, line)
		if dropped := l.dropped.Swap(0); dropped > 0 {
			fmt.Fprintf(l.to, "%d more requests are left out, as this log was not read\n", dropped)
		}
	}
}

// close waits a little for the lines that are queued. No request may come after it.
func (l *requestLog) close() {
	close(l.lines)
	select {
	case <-l.written:
	case <-time.After(time.Second):
	}
}
