package doc

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// Width is the most columns of a terminal that a table or a sentence takes.
const Width = 100

const (
	gap    = "  "   // between columns
	indent = "    " // before code, and before a remark below its row

	// roomForNames is kept for a table's only column of names, however many figures there are.
	roomForNames = 22
	// leastWidth leaves room for Markdown's shortest rule, "--:".
	leastWidth = 3
)

// Text renders the document for a terminal, within [Width]. Nothing is cut off: a sentence is
// wrapped, and the columns of a table that do not fit continue in a table below.
func (d *Doc) Text() string {
	var w textWriter
	for _, b := range d.blocks {
		b.writeText(&w)
	}
	return w.String()
}

// A textWriter writes blocks of lines, with a blank line between the blocks.
type textWriter struct{ strings.Builder }

func (w *textWriter) startBlock() {
	if w.Len() > 0 {
		w.WriteByte('\n')
	}
}

func (w *textWriter) line(text string) { w.WriteString(text + "\n") }

// wrap writes the text in lines that start with the margin, and end within [Width].
func (w *textWriter) wrap(margin, text string) {
	for text != "" {
		end := lineEnd(text, Width-len(margin))
		w.line(margin + text[:end])
		text = strings.TrimPrefix(text[end:], " ")
	}
}

// lineEnd returns where the first line of the text ends: at the last space that
// fits, or inside a word that is longer than a line.
func lineEnd(text string, room int) int {
	width := 0
	lastSpace := 0
	for chars := uniseg.NewGraphemes(text); chars.Next(); {
		start, _ := chars.Positions()
		if chars.Str() == " " {
			lastSpace = start
		}
		width += chars.Width()
		if width > room && lastSpace > 0 {
			return lastSpace
		}
		if width > room && start > 0 {
			return start
		}
	}
	return len(text)
}

func (h heading) writeText(w *textWriter) { paragraph{sentences: []string{h.text}}.writeText(w) }

func (p paragraph) writeText(w *textWriter) {
	w.startBlock()
	for _, sentence := range p.sentences {
		if p.unwrapped {
			w.line(Safe(sentence))
		} else {
			w.wrap("", Safe(sentence))
		}
	}
}

func (l listing) writeText(w *textWriter) {
	for _, line := range l {
		w.line(indent + Safe(line))
	}
}

func (f fold) writeText(w *textWriter) {
	paragraph{sentences: []string{f.summary}}.writeText(w)
	f.listing.writeText(w)
}

func (Gallery) writeText(*textWriter) {}

func (set tableSet) writeText(w *textWriter) {
	for _, g := range set.layOut(Safe) {
		for _, part := range g.split() {
			part.write(w)
		}
	}
}

// A grid is a table whose cells are escaped and whose columns are measured. Its first row is the header.
type grid struct {
	columns []sizedColumn
	rows    [][]string
}

type sizedColumn struct {
	kind  Kind
	width int // in terminal cells, of which a character may take 0, 1 or 2
}

func (c sizedColumn) pad(cell string) string {
	padding := strings.Repeat(" ", c.width-uniseg.StringWidth(cell))
	if c.kind == Figure {
		return padding + cell
	}
	return cell + padding
}

// layOut gives one width to the tables' first columns, and one to the others that share a heading.
func (set tableSet) layOut(escape func(string) string) []grid {
	type place struct {
		heading string
		repeat  int // how many columns of its table have that heading before it
	}
	placeOf := func(t Table, i int) place {
		if i == 0 {
			return place{repeat: -1}
		}
		earlier := slices.DeleteFunc(slices.Clone(t.Columns[:i]), func(c Column) bool { return c.Heading != t.Columns[i].Heading })
		return place{t.Columns[i].Heading, len(earlier)}
	}
	grids := make([]grid, len(set))
	widths := map[place]int{}
	for n, t := range set {
		grids[n].rows = t.cells(escape)
		for i := range t.Columns {
			p := placeOf(t, i)
			for _, row := range grids[n].rows {
				widths[p] = max(widths[p], uniseg.StringWidth(row[i]), leastWidth)
			}
		}
	}
	for n, t := range set {
		for i, c := range t.Columns {
			grids[n].columns = append(grids[n].columns, sizedColumn{c.Kind, widths[placeOf(t, i)]})
		}
	}
	return grids
}

// names counts the columns that say what a row is about. The first always does.
func (g grid) names() int {
	n := 1
	for n < len(g.columns) && g.columns[n].kind == Name {
		n++
	}
	return n
}

// widthOf includes the gap before each column. A remark takes no room, as it can go below its row.
func widthOf(columns []sizedColumn) int {
	width := 0
	for _, c := range columns {
		if c.kind != Remark {
			width += len(gap) + c.width
		}
	}
	return width
}

// split cuts the grid into parts that fit. Each repeats the names of the rows that have a cell in it.
func (g grid) split() []grid {
	names := g.names()
	room := Width - widthOf(g.columns[1:names])
	if names == 1 {
		room -= min(g.columns[0].width, roomForNames)
	}
	if widthOf(g.columns[names:]) <= max(0, room) {
		return []grid{g}
	}
	var parts []grid
	for from := names; from < len(g.columns); {
		to := from + 1
		for to < len(g.columns) && widthOf(g.columns[from:to+1]) <= room {
			to++
		}
		part := grid{columns: slices.Concat(g.columns[:names], g.columns[from:to])}
		for n, row := range g.rows {
			if cells := row[from:to]; n == 0 || from == names || strings.Join(cells, "") != "" {
				part.rows = append(part.rows, slices.Concat(row[:names], cells))
			}
		}
		if len(part.rows) > 1 {
			parts = append(parts, part)
		}
		from = to
	}
	return parts
}

// write narrows the first column if the grid is too wide. A name that then does not fit stands above its
// row. Where there is a second column of names, they all do, as headings of the rows that share them.
func (g grid) write(w *textWriter) {
	first := &g.columns[0]
	grouped := g.names() > 1
	if room := max(0, Width-widthOf(g.columns[1:])); first.width > room && grouped {
		first.width = 0
	} else {
		first.width = min(first.width, room)
	}
	w.startBlock()
	above := ""
	for n, row := range g.rows {
		if uniseg.StringWidth(row[0]) > first.width {
			if !grouped || row[0] != above {
				w.wrap("", row[0])
			}
			above = row[0]
			row[0] = ""
		}
		g.writeRow(w, row, n == 0)
	}
}

func (g grid) writeRow(w *textWriter, row []string, isHeader bool) {
	join := func(cells []string) string { return strings.TrimRight(strings.Join(g.pad(cells), gap), " ") }
	last := len(row) - 1
	if g.columns[last].kind != Remark || uniseg.StringWidth(join(row)) <= Width {
		w.wrap("", join(row)) // only a cell that is wider than the terminal makes this wrap
		return
	}
	w.wrap("", join(row[:last]))
	if !isHeader { // the heading of remarks would look like one
		w.wrap(indent, row[last])
	}
}

func (g grid) pad(row []string) []string {
	padded := make([]string, len(row))
	for i, cell := range row {
		padded[i] = g.columns[i].pad(cell)
	}
	return padded
}
