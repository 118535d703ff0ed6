package doc

import "strings"

// Markdown renders the document as GitHub reads it. It leaves wrapping to the viewer.
func (d *Doc) Markdown() string {
	var w textWriter
	for _, b := range d.blocks {
		b.writeMarkdown(&w)
	}
	return w.String()
}

var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;",
)

func escapeMarkdown(text string) string { return markup.Replace(Safe(text)) }

func (h heading) writeMarkdown(w *textWriter) {
	level := "### "
	if h.minor {
		level = "#### "
	}
	w.startBlock()
	w.line(level + escapeMarkdown(h.text))
}

func (p paragraph) writeMarkdown(w *textWriter) {
	for _, sentence := range p.sentences {
		w.startBlock() // Markdown would join the lines of one block
		w.line(escapeMarkdown(sentence))
	}
}

// writeMarkdown indents the lines, since no text can end such a block, as it could a fenced one.
func (l listing) writeMarkdown(w *textWriter) {
	w.startBlock()
	l.writeText(w)
}

func (f fold) writeMarkdown(w *textWriter) {
	paragraph{sentences: []string{f.summary}}.writeMarkdown(w)
	f.listing.writeMarkdown(w)
}

func (Gallery) writeMarkdown(*textWriter) {}

func (set tableSet) writeMarkdown(w *textWriter) {
	for _, g := range set.layOut(escapeMarkdown) {
		var rule []string
		for _, c := range g.columns {
			end := "-"
			if c.kind == Figure {
				end = ":"
			}
			rule = append(rule, strings.Repeat("-", c.width-1)+end)
		}
		w.startBlock()
		for _, row := range append([][]string{g.rows[0], rule}, g.rows[1:]...) {
			w.line("| " + strings.Join(g.pad(row), " | ") + " |")
		}
	}
}
