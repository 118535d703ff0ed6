package chart

import (
	"bytes"
	"image/color"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// plotWidth is small enough for the text to stay legible when a phone scales a plot down.
const plotWidth = 360

// SVG implements [doc.Image].
func (d *Chart) SVG() ([]byte, error) { return SideBySide(d) }

// SideBySide renders the charts as one SVG, at the height of the first.
func SideBySide(drawings ...*Chart) ([]byte, error) {
	const margin = 8
	width := vg.Length(len(drawings)) * plotWidth
	image := vgsvg.New(width, drawings[0].Height)
	whole := draw.New(image)
	whole.FillPolygon(color.White, []vg.Point{whole.Min, {X: whole.Max.X}, whole.Max, {Y: whole.Max.Y}})
	for i, d := range drawings {
		if d.err != nil {
			return nil, d.err
		}
		left := vg.Length(i) * plotWidth
		right := width - left - plotWidth
		d.Draw(draw.Crop(whole, left+margin, -right-margin, margin/2, -margin/2))
	}
	var document bytes.Buffer
	if _, err := image.WriteTo(&document); err != nil {
		return nil, err
	}
	return embeddable(document.String()), nil
}

// embeddable drops the XML prolog, which HTML has no place for, and names fonts
// to fall back on, since the page loads none.
func embeddable(document string) []byte {
	const font = `style="font-family:Liberation Sans`
	_, element, _ := strings.Cut(document, "<svg")
	return []byte("<svg" + strings.ReplaceAll(element, font, font+",Arial,Helvetica,sans-serif"))
}
