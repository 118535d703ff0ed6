// Package doc is the one way to show a result to people. A feature adds titles, sentences,
// tables and figures to a [Doc], which is then rendered as text, Markdown or HTML.
//
// Whatever is put in comes out as text, and never as markup or a control code.
// The package also has the functions that write times, shares and dollars, in format.go.
package doc

import (
	"image/color"
	"slices"
)

// A Doc is a list of blocks. The zero value is an empty document.
type Doc struct {
	// ShowsPrompts lets [Doc.Quote] and [Doc.Fold] add the text of a user's prompts, which is private.
	ShowsPrompts bool

	blocks []block
}

// A block is a part of a document that stands by itself. It is a heading, a paragraph,
// a listing, a fold, a tableSet, a gallery or a timeline.
type block interface {
	writeText(w *textWriter)
	writeMarkdown(w *textWriter)
	writeHTML(w *htmlWriter)
}

type heading struct {
	text  string
	minor bool
}

type paragraph struct {
	sentences []string
	minor     bool
	unwrapped bool
}

type listing []string

// A fold is a listing that a page shows only when its summary is opened.
type fold struct {
	summary string
	listing
}

// A tableSet is tables that are lined up with each other.
type tableSet []Table

// Title adds a heading.
func (d *Doc) Title(text string) { d.blocks = append(d.blocks, heading{text: text}) }

// Subtitle adds a heading below the last title.
func (d *Doc) Subtitle(text string) { d.blocks = append(d.blocks, heading{text: text, minor: true}) }

// Say adds a paragraph, in which each sentence starts a line. It adds nothing for none.
func (d *Doc) Say(sentences ...string) { d.addParagraph(paragraph{sentences: sentences}) }

// Note is [Doc.Say] for the small print, which HTML sets apart.
func (d *Doc) Note(sentences ...string) { d.addParagraph(paragraph{sentences: sentences, minor: true}) }

// Lines is [Doc.Say] for sentences that a script may read, one for each of its inputs. They are never wrapped.
func (d *Doc) Lines(sentences ...string) {
	d.addParagraph(paragraph{sentences: sentences, unwrapped: true})
}

// Warn adds a paragraph of warnings.
func (d *Doc) Warn(warnings ...string) {
	var sentences []string
	for _, warning := range warnings {
		sentences = append(sentences, "Warning: "+warning)
	}
	d.Say(sentences...)
}

func (d *Doc) addParagraph(p paragraph) {
	if len(p.sentences) > 0 {
		d.blocks = append(d.blocks, p)
	}
}

// Code adds lines that are to be copied or read as they are, such as commands. They are never wrapped.
func (d *Doc) Code(lines ...string) {
	if len(lines) > 0 {
		d.blocks = append(d.blocks, listing(lines))
	}
}

// Quote is [Doc.Code] for lines that have the text of prompts.
func (d *Doc) Quote(lines ...string) {
	if d.ShowsPrompts {
		d.Code(lines...)
	}
}

// Fold is [Doc.Quote] for many lines, below one that sums them up.
func (d *Doc) Fold(summary string, lines ...string) {
	if d.ShowsPrompts {
		d.blocks = append(d.blocks, fold{summary, lines})
	}
}

// Table adds tables, in which columns with the same heading are lined up. It leaves out one with no rows.
func (d *Doc) Table(tables ...Table) {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t Table) bool { return len(t.Rows) == 0 })
	if len(tables) > 0 {
		d.blocks = append(d.blocks, tableSet(tables))
	}
}

// Gallery adds plots. Only HTML shows them, so say what they show in a table or a sentence too.
func (d *Doc) Gallery(g Gallery) {
	if len(g.Plots) > 0 {
		d.blocks = append(d.blocks, g)
	}
}

// A Table has a cell for each column in each row. Short rows are filled up.
type Table struct {
	Columns []Column
	Rows    [][]string
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// AddFigures appends a column of figures for each heading.
func (t *Table) AddFigures(headings ...string) {
	t.Columns = append(t.Columns, Figure.Columns(headings...)...)
}

// MostRows keeps a table or a plot to about one screen. A result's JSON has all its rows.
const MostRows = 40

// FirstRows returns up to [MostRows] of the items.
func FirstRows[T any](items []T) []T { return items[:min(len(items), MostRows)] }

// A Column is a heading, and the kind of the cells below it.
type Column struct {
	Heading string
	Kind    Kind
}

// A Kind says how a column is aligned, and what becomes of it in a table that is too wide for a terminal.
type Kind int

const (
	// Name cells say what a row is about. Such columns come first, and are repeated in each part of a wide table.
	Name Kind = iota
	// Figure cells are aligned right.
	Figure
	// Word cells are aligned left.
	Word
	// Remark cells are free text, in the last column. One that does not fit stands below its row.
	Remark
)

// Columns returns a column of that kind for each heading.
func (k Kind) Columns(headings ...string) []Column {
	var columns []Column
	for _, heading := range headings {
		columns = append(columns, Column{heading, k})
	}
	return columns
}

// NewTable returns a table with no rows, whose columns are those of the groups in order.
func NewTable(groups ...[]Column) Table { return Table{Columns: slices.Concat(groups...)} }

// FigureTable returns the commonest table: one column of names, and then figures.
func FigureTable(name string, figures ...string) Table {
	return NewTable(Name.Columns(name), Figure.Columns(figures...))
}

// cells returns the headings and then the rows, each with a cell for every column, passed through escape.
func (t Table) cells(escape func(string) string) [][]string {
	var header []string
	for _, c := range t.Columns {
		header = append(header, escape(c.Heading))
	}
	rows := [][]string{header}
	for _, row := range t.Rows {
		cells := make([]string, len(header))
		for i, cell := range row {
			cells[i] = escape(cell)
		}
		rows = append(rows, cells)
	}
	return rows
}

// A Gallery is plots that stand side by side, below the key that they share.
type Gallery struct {
	Key   []Swatch
	Plots []Plot
	Small bool // more of them fit in a row
}

// Add appends a plot.
func (g *Gallery) Add(caption string, image Image) { g.Plots = append(g.Plots, Plot{caption, image}) }

// A Swatch says what a colour means.
type Swatch struct {
	Meaning string
	Colour  color.RGBA
}

// A Plot is an image with its caption.
type Plot struct {
	Caption string
	Image   Image
}

// An Image draws itself as an svg element, and escapes its own text.
type Image interface {
	SVG() ([]byte, error)
}
