//go:build browser

package cli_test

import (
	"cmp"
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/cli"
)

// harness loads the report in a wide frame and a narrow one, and says what it finds.
const harness = `<!doctype html><link rel="icon" href="data:,"><pre id="found"></pre>
<iframe src="/report" width="1280" height="800"></iframe><iframe src="/report" width="360" height="800"></iframe>
<script>onload = () => found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const doc = frame.contentDocument, page = doc.documentElement, all = q => [...doc.querySelectorAll(q)];
  const clipped = all("svg text").filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  });
  return {
    Overflow: page.scrollWidth - page.clientWidth, Scripts: all("script").length, Plots: all("svg").length,
    Clipped: clipped.map(text => text.textContent), Text: doc.body.textContent,
    SmallestText: Math.min(99, ...all("svg text").map(text => text.getBoundingClientRect().height)),
  };
}));</script>`

type found struct {
	Overflow, Scripts, Plots int
	SmallestText             float64
	Clipped                  []string
	Text                     string
}

func browse(t *testing.T, snapshot string) []found {
	t.Helper()
	return browseOutput(t, "report", snapshot)
}

// browseOutput looks at the page that a command writes with -o.
func browseOutput(t *testing.T, command ...string) (frames []found) {
	t.Helper()
	page := filepath.Join(t.TempDir(), "report.html")
	require.Zero(t, cli.Main(slices.Insert(command, 1, "-o", page), nil, io.Discard, os.Stderr))
	var requested sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requested.Store(r.URL.Path, true); r.URL.Path == "/report" {
			http.ServeFile(w, r, page)
		} else {
			_, _ = io.WriteString(w, harness)
		}
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, cmp.Or(os.Getenv("CHROMIUM"), "chromium"), args...).Output()
	require.NoError(t, err, "install chromium, or set CHROMIUM to its path")
	m := regexp.MustCompile(`(?s)<pre id="found">(.+?)</pre>`).FindSubmatch(dom)
	require.NotNil(t, m, "%s", dom)
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(m[1]))), &frames))
	require.Len(t, frames, 2)

	for path := range requested.Range {
		require.Contains(t, []string{"/", "/report"}, path, "the page fetched something")
	}
	for _, f := range frames {
		require.Zero(t, f.Overflow, "the page scrolls sideways")
		require.Zero(t, f.Scripts)
		require.Empty(t, f.Clipped)
		require.GreaterOrEqual(t, f.SmallestText, 7.5)
	}
	return frames
}

func TestBrowserShowsTheCommittedSnapshots(t *testing.T) {
	for name, want := range map[string]string{"baseline": "thanks (no value)", "scale": "CPU a task"} {
		narrow := browse(t, "../../../results/"+name)[1]
		require.Greater(t, narrow.Plots, 5)
		require.Contains(t, narrow.Text, want)
	}
}

func TestBrowserShowsAHistory(t *testing.T) {
	narrow := browse(t, "../../../docs/examples/history")[1]
	require.Greater(t, narrow.Plots, 5)
	require.Contains(t, narrow.Text, "Prompt allocs/op, worse: creep")
}

func TestBrowserShowsNamesAsText(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "s")
	require.Zero(t, cli.Main(append(strings.Fields("compare testdata/names.yaml --rounds 1 --benchtime 1ms --runners poll --save"), dir), nil, io.Discard, os.Stderr))
	text := browse(t, dir)[0].Text
	require.GreaterOrEqual(t, strings.Count(text, "<script>x</script>"), 3, "in the table, the plot and the timeline")
	require.Contains(t, text, `line\nbreak`)
}

func TestBrowserShowsAForecast(t *testing.T) {
	narrow := browseOutput(t, "simulate", supportScenario, "--p95", "20s", "--seeds", "2",
		"--vary", "limit=8,20", "--vary", "models.large.first_token=1s,{p50: 900ms, p95: 3s}")[1]
	require.Equal(t, 3, narrow.Plots)
	require.Contains(t, narrow.Text, "Recommended: limit=20")
}

func TestBrowserShowsRoutes(t *testing.T) {
	narrow := browseOutput(t, "route", root+"/docs/examples/outcomes.csv", "--floor", "95%", "--by", "model,index", "--online", "500")[1]
	require.Equal(t, 1, narrow.Plots)
	require.Contains(t, narrow.Text, "Best for a floor of 95%")
}

func TestBrowserShowsFindings(t *testing.T) {
	if !canRunCommands() {
		t.Skip("it needs virtual time and Python")
	}
	const example = root + "/docs/examples/agent/"
	narrow := browseOutput(t, "ablate", example+"load.yaml", "--", "python3", example+"agent.py")[1]
	require.Equal(t, 5, narrow.Plots, "a bar for each call")
	for _, want := range []string{"1. unread", "Where the money goes", "Why do customers leave?"} {
		require.Contains(t, narrow.Text, want)
	}
}
