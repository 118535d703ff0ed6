package doc_test

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	m.Run()
}

func textOf(tables ...doc.Table) string {
	var d doc.Doc
	d.Table(tables...)
	return d.Text()
}

func lines(text ...string) string { return strings.Join(text, "\n") + "\n" }

func TestJoinersAreShownAndTakeNoRoom(t *testing.T) {
	const persian, emoji = "می\u200cرود", "👩\u200d💻" // five cells, and two
	table := doc.FigureTable("agent", "n")
	table.Rows = [][]string{{persian, "1"}, {emoji, "2"}, {"a\u202e", "3"}}
	require.Equal(t, lines("agent      n", persian+"      1", emoji+"         2", `a\u202e    3`), textOf(table))
}

func TestAWideTableLosesNothing(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("n", 90), strings.Repeat("名", 130)} {
		for _, figures := range []int{1, 8, 40} {
			table := doc.FigureTable("name")
			table.Rows = [][]string{{name}, {"sparse", "only"}}
			for i := range figures {
				table.AddFigures(fmt.Sprintf("unit-%02d", i))
				table.Rows[0] = append(table.Rows[0], fmt.Sprintf("figure-%02d", i))
			}
			var d doc.Doc
			d.Table(table)
			d.Say("A sentence about " + name + strings.Repeat(" and more", 30))
			text := d.Text()

			for line := range strings.Lines(text) {
				require.LessOrEqual(t, uniseg.StringWidth(line), doc.Width, text)
			}
			require.GreaterOrEqual(t, strings.Count(strings.ReplaceAll(text, "\n", ""), name), 2)
			for i := range figures {
				require.Equal(t, 1, strings.Count(text, fmt.Sprintf("unit-%02d", i)))
				require.Equal(t, 1, strings.Count(text, fmt.Sprintf("figure-%02d", i)))
			}
			require.Equal(t, 1, strings.Count(text, "sparse"), "a row with no figures is not repeated")
			require.Equal(t, 30, strings.Count(text, "more"), "words are kept whole")
		}
	}
}

func TestEveryTableFitsAndKeepsEveryCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := func(least, most int) []string { return make([]string, rapid.IntRange(least, most).Draw(t, "columns")) }
		table := doc.NewTable(doc.Name.Columns(count(1, 3)...), doc.Figure.Columns(count(0, 9)...),
			doc.Word.Columns(count(0, 2)...), doc.Remark.Columns(count(0, 1)...))
		// Each cell is one letter of its own, repeated, so that it can be counted however it is wrapped.
		lengths := map[string]int{}
		for range 2 {
			var row []string
			for range table.Columns {
				letter := string(rune('а' + len(lengths)))
				lengths[letter] = rapid.OneOf(rapid.IntRange(0, 15), rapid.IntRange(0, 130)).Draw(t, "length")
				row = append(row, strings.Repeat(letter, lengths[letter]))
			}
			table.Add(row...)
		}
		text := textOf(table)
		for line := range strings.Lines(text) {
			require.LessOrEqual(t, uniseg.StringWidth(line), doc.Width, text)
		}
		for letter, length := range lengths {
			require.GreaterOrEqual(t, strings.Count(text, letter), length, text)
		}
	})
}

func TestLongNamesHeadTheirRowsAndLongRemarksFollowThem(t *testing.T) {
	long := strings.Repeat("n", 95)
	remark := strings.Repeat("r", 90)
	table := doc.NewTable(doc.Name.Columns("name", "unit"), doc.Figure.Columns("old"), doc.Remark.Columns("note"))
	table.Rows = [][]string{{long, "time", "1", "short"}, {long, "cost", "2", remark}, {"b", "time", "3"}}
	require.Equal(t, lines(
		"name", "  unit  old  note",
		long, "  time    1  short", "  cost    2", "    "+remark,
		"b", "  time    3",
	), textOf(table))
}

func TestTablesLineUpWithEachOther(t *testing.T) {
	first := doc.FigureTable("first", "wall")
	first.Add("x", "1")
	second := doc.FigureTable("second", "wall")
	second.Add("y", "123456")
	require.Equal(t, lines("first     wall", "x            1", "", "second    wall", "y       123456"), textOf(first, second))
}

type image struct{ err error }

func (i image) SVG() ([]byte, error) { return []byte("<svg/>"), i.err }

func TestTextStaysTextInEveryBlockAndFormat(t *testing.T) {
	const hostile = "<b>|*\x1b\n"
	table := doc.FigureTable(hostile, "wall")
	table.Add(hostile, "1")
	var d doc.Doc
	d.Title(hostile)
	d.Say(hostile)
	d.Table(table)
	d.Code(hostile)
	d.Gallery(doc.Gallery{Key: []doc.Swatch{{Meaning: hostile}}, Plots: []doc.Plot{{Caption: hostile, Image: image{}}}})

	require.Equal(t, 5, strings.Count(d.Text(), `<b>|*\x1b\n`))
	const escaped = `&lt;b&gt;\|\*\\x1b\\n`
	require.Equal(t, lines(
		"### "+escaped, "", escaped, "",
		"| "+escaped+" | wall |", "| --------------------- | ---: |", "| "+escaped+" |    1 |", "",
		`    <b>|*\x1b\n`,
	), d.Markdown())
	page, err := d.HTML(hostile)
	require.NoError(t, err)
	require.Equal(t, 9, strings.Count(string(page), `&lt;b&gt;|*\x1b\n`))
	require.Contains(t, string(page), "<svg/>")
}

func TestAnImageThatCannotBeDrawnFailsThePage(t *testing.T) {
	broken := errors.New("no points")
	var d doc.Doc
	d.Gallery(doc.Gallery{Plots: []doc.Plot{{Image: image{broken}}}})
	_, err := d.HTML("page")
	require.ErrorIs(t, err, broken)
}

func TestAShareIsNeverRoundedToAllOrNothing(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 1: "100%", 0.5: "50%", 0.967: "96.7%", 0.0003: "0.03%", 0.99999: "99.999%"} {
		require.Equal(t, want, doc.Share(share))
	}
	require.Equal(t, "99.7%", doc.Percent(0.997, 0))
	require.Equal(t, "44%", doc.Percent(0.435001, 0))
}
