package doc

import (
	"bytes"
	_ "embed" // for the style sheet
	"errors"
	"fmt"
	"html"
)

//go:embed style.css
var style string

// head forbids every request, so that a page works offline and tells nobody that it was opened.
const head = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%[1]s</title>
<style>
%[2]s</style>
</head>
<body>
<h1>%[1]s</h1>
`

// HTML renders the document as one self-contained page. It fails only if an image cannot be drawn.
func (d *Doc) HTML(title string) ([]byte, error) {
	var w htmlWriter
	fmt.Fprintf(&w, head, escapeHTML(title), style)
	for _, b := range d.blocks {
		b.writeHTML(&w)
	}
	w.WriteString("</body>\n</html>\n")
	return w.Bytes(), w.err
}

type htmlWriter struct {
	bytes.Buffer
	err error
}

func escapeHTML(text string) string { return html.EscapeString(Safe(text)) }

func (h heading) writeHTML(w *htmlWriter) {
	tag := "h2"
	if h.minor {
		tag = "h3"
	}
	fmt.Fprintf(w, "<%[1]s>%[2]s</%[1]s>\n", tag, escapeHTML(h.text))
}

func (p paragraph) writeHTML(w *htmlWriter) {
	open := "<div>"
	if p.minor {
		open = `<div class="note">`
	}
	w.WriteString(open)
	for _, sentence := range p.sentences {
		fmt.Fprintf(w, "<p>%s</p>\n", escapeHTML(sentence))
	}
	w.WriteString("</div>\n")
}

func (l listing) writeHTML(w *htmlWriter) {
	w.WriteString(`<pre class="scroll" tabindex="0">`)
	for _, line := range l {
		w.WriteString(escapeHTML(line) + "\n")
	}
	w.WriteString("</pre>\n")
}

func (f fold) writeHTML(w *htmlWriter) {
	fmt.Fprintf(w, "<details><summary>%s</summary>\n", escapeHTML(f.summary))
	f.listing.writeHTML(w)
	w.WriteString("</details>\n")
}

// cellClasses are the style sheet's classes for the kinds of column.
var cellClasses = map[Kind]string{Figure: ` class="figure"`, Remark: ` class="remark"`}

func (set tableSet) writeHTML(w *htmlWriter) {
	for _, t := range set {
		rows := t.cells(escapeHTML)
		w.WriteString(`<div class="scroll" tabindex="0"><table>` + "\n<thead><tr>")
		for i, heading := range rows[0] {
			fmt.Fprintf(w, `<th scope="col"%s>%s</th>`, cellClasses[t.Columns[i].Kind], heading)
		}
		w.WriteString("</tr></thead>\n<tbody>")
		for _, row := range rows[1:] {
			w.WriteString("<tr>")
			for i, cell := range row {
				fmt.Fprintf(w, "<td%s>%s</td>", cellClasses[t.Columns[i].Kind], cell)
			}
			w.WriteString("</tr>\n")
		}
		w.WriteString("</tbody>\n</table></div>\n")
	}
}

func (g Gallery) writeHTML(w *htmlWriter) {
	if len(g.Key) > 0 {
		w.WriteString(`<p class="key">`)
		for _, s := range g.Key {
			fmt.Fprintf(w, `<span><i style="background:#%02x%02x%02x"></i>%s</span> `, s.Colour.R, s.Colour.G, s.Colour.B, escapeHTML(s.Meaning))
		}
		w.WriteString("</p>\n")
	}
	class := "plots"
	if g.Small {
		class = "plots small"
	}
	fmt.Fprintf(w, `<div class="%s">`, class)
	for _, p := range g.Plots {
		svg, err := p.Image.SVG()
		w.err = errors.Join(w.err, err)
		fmt.Fprintf(w, "<figure>%s<figcaption>%s</figcaption></figure>\n", svg, escapeHTML(p.Caption))
	}
	w.WriteString("</div>\n")
}
