package scan_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

var wanted = []string{"", "a", "a.b", "a.é", "b.b.a"}

type visit struct {
	path       string
	kind       scan.Kind
	text       string
	size, span int64
}

var schema = func() *scan.Schema[[]visit] {
	paths := scan.Paths[[]visit]{}
	for _, path := range wanted {
		paths[path] = func(visits *[]visit, v scan.Value) {
			*visits = append(*visits, visit{path, v.Kind, string(v.Text), v.Size, v.Span})
		}
	}
	return scan.NewSchema(paths)
}()

func scanInChunks(input []byte, chunkSize int) []visit {
	var visits []visit
	var scanner scan.JSON[[]visit]
	scanner.Reset(schema, &visits)
	for chunk := range slices.Chunk(input, chunkSize) {
		scanner.Feed(chunk)
	}
	scanner.Feed([]byte("\n"))
	return visits
}

// decode returns the visits that encoding/json says a valid document should get.
func decode(t *testing.T, path string, raw []byte) []visit {
	var visits []visit
	own := visit{path: path, span: int64(len(raw))}
	switch raw[0] {
	case '{', '[':
		own.kind = scan.Array
		if raw[0] == '{' {
			own.kind = scan.Object
		}
		decoder := json.NewDecoder(bytes.NewReader(raw))
		_, err := decoder.Token()
		require.NoError(t, err)
		for decoder.More() {
			inner := path
			if own.kind == scan.Object {
				name, err := decoder.Token()
				require.NoError(t, err)
				inner = strings.TrimPrefix(fmt.Sprint(path, ".", name), ".")
			}
			var member json.RawMessage
			require.NoError(t, decoder.Decode(&member))
			visits = append(visits, decode(t, inner, member)...)
		}
	case '"':
		require.NoError(t, json.Unmarshal(raw, &own.text))
		own.text = strings.ReplaceAll(own.text, "😀", "????") // always escaped here
	case 'n':
		own.kind = scan.Null
		own.text = "null"
	default:
		own.kind = scan.Literal
		own.text = string(raw)
	}
	own.size = int64(len(own.text))
	own.text = own.text[:min(own.size, scan.MaxText)]
	if slices.Contains(wanted, path) {
		visits = append(visits, own)
	}
	return visits
}

func randomJSON(r *rand.Rand, depth int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	space := func() string { return pick("", "", " ", "\r\n\t") }
	var parts []string
	switch kind := r.IntN(5); {
	case kind == 0 || depth == 0:
		return pick("0", "-12.5e+3", "true", "false", "null")
	case kind == 1:
		for range r.IntN(6) {
			parts = append(parts, pick(`\"`, `\\`, `\/`, `\n\t\b\f\r`, `\u20ac`, `\ud83d\ude00`, "é", `{\"a\":1}`, "]}", strings.Repeat("x", 300)))
		}
		return `"` + strings.Join(parts, "") + `"`
	case kind == 2:
		for range r.IntN(4) {
			parts = append(parts, space()+randomJSON(r, depth-1)+space())
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for range r.IntN(5) {
		name := pick(`"a"`, `"b"`, `"\u0061"`, `"é"`, `"\u00e9"`, `"ab"`, `"a\""`)
		parts = append(parts, space()+name+space()+":"+space()+randomJSON(r, depth-1)+space())
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestScannerAgreesWithEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		document := []byte(randomJSON(r, 5))
		want := decode(t, "", document)
		for _, size := range []int{1, 2 + r.IntN(20), len(document)} {
			require.Equal(t, want, scanInChunks(document, size), "%s in chunks of %d", document, size)
		}
	}
}

func TestScannerFindsItsPlaceAfterDeepNesting(t *testing.T) {
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	visits := scanInChunks([]byte(`{"a":[`+deep+`,{"b":7}]}`), 4096)
	require.Contains(t, visits, visit{"a.b", scan.Literal, "7", 1, 1})
}

func TestAPathGivenTwicePanics(t *testing.T) {
	ignore := func(*int, scan.Value) {}
	require.Panics(t, func() { scan.NewSchema(scan.Paths[int]{"a|b": ignore, "b": ignore}) })
}

func FuzzChunksMakeNoDifference(f *testing.F) {
	for _, seed := range []string{`{"a":{"b":"x\u00e9"}}`, `}}]{"a"`, `{"a":"\u12"}`, `{{"a":1}"a":2}`, `{1 "a" [DONE]`, `{"a":tru"e}`} {
		f.Add([]byte(seed), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, size uint8) {
		require.Equal(t, scanInChunks(input, len(input)+1), scanInChunks(input, int(size)+1))
	})
}

func TestAStarTakesWhatNoOtherPathDoes(t *testing.T) {
	note := func(mark string) func(*string, scan.Value) {
		return func(seen *string, v scan.Value) {
			if v.Kind == scan.Literal {
				*seen += mark + string(v.Text) + " "
			}
		}
	}
	var seen string
	var scanner scan.JSON[string]
	scanner.Reset(scan.NewSchema(scan.Paths[string]{"a.*": note("*"), "a.b.c|d": note(""), "a.e": note("")}), &seen)
	scanner.Feed([]byte(`{"x":1,"a":{"x":2,"b":{"c":3,"x":4},"e":{"x":5},"y":[{"z":{"c":6}}]}}`))
	require.Equal(t, "*2 3 *4 *6 ", seen)
}
