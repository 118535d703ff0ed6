// Package chart draws the plots of HTML pages, on gonum/plot, in one style.
package chart

import (
	"bytes"
	"cmp"
	"errors"
	"image/color"
	"math"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// The colours are Okabe and Ito's, which colour-blind readers can tell apart.
var (
	Blue      = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	Orange    = color.RGBA{0xe6, 0x9f, 0x00, 0xff}
	Vermilion = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	Green     = color.RGBA{0x00, 0x9e, 0x73, 0xff}
	Sky       = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	Purple    = color.RGBA{0xcc, 0x79, 0xa7, 0xff}
	Grey      = color.RGBA{0x99, 0x99, 0x99, 0xff}
	Black     = color.RGBA{0x22, 0x22, 0x22, 0xff}
)

// Dashed is the style of a line that marks a target or an ideal.
var Dashed = draw.LineStyle{Color: Black, Width: 0.7, Dashes: []vg.Length{3, 2}}

// A Chart is a plot under construction. It keeps its errors until it is rendered.
type Chart struct {
	*plot.Plot
	Height vg.Length
	err    error
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// New returns an empty chart. All charts have one width.
func New(height vg.Length) *Chart {
	p := plot.New()
	p.Title.TextStyle.Font = sans(11)
	p.Legend.TextStyle.Font = sans(9)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font = sans(10)
		axis.Tick.Label.Font = sans(10)
	}
	return &Chart{Plot: p, Height: height}
}

func (c *Chart) fail(err error) { c.err = errors.Join(c.err, err) }

// Dots draws a disc at each point, and returns them for a legend.
func (c *Chart) Dots(points plotter.XYs, colour color.Color, radius vg.Length) *plotter.Scatter {
	scatter, err := plotter.NewScatter(points)
	if err != nil {
		c.fail(err)
		return nil
	}
	scatter.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
	c.Add(scatter)
	return scatter
}

// Line joins the points, and returns the line for a legend.
func (c *Chart) Line(points plotter.XYs, style draw.LineStyle) *plotter.Line {
	line, err := plotter.NewLine(points)
	if err != nil {
		c.fail(err)
		return nil
	}
	line.LineStyle = style
	c.Add(line)
	return line
}

// Level draws a target across the plot.
func (c *Chart) Level(y float64) {
	c.Line(plotter.XYs{{X: c.X.Min, Y: y}, {X: c.X.Max, Y: y}}, Dashed)
}

// RowY returns the height of a row. Rows go down from 0.
func RowY(row int) float64 { return -float64(row) }

// NameRows turns the Y axis into a list of rows, and draws a dashed line through them where X is ideal.
func (c *Chart) NameRows(names []string, ideal float64) {
	c.Line(plotter.XYs{{X: ideal, Y: 0.5}, {X: ideal, Y: RowY(len(names)) + 0.5}}, Dashed)
	var ticks plot.ConstantTicks
	for row, name := range names {
		ticks = append(ticks, plot.Tick{Value: RowY(row), Label: name})
	}
	c.Y.Tick.Marker = ticks
	c.Y.Tick.Length = 0
	c.Y.Width = 0
	SetRange(&c.Y, RowY(len(names))+0.4, 0.6)
}

// Label makes a user's text fit for a plot. It cuts a long one in the middle,
// between whole characters, so that an emoji or an accent is never split.
func Label(text string) string {
	const most = 24
	var chars []string
	for graphemes := uniseg.NewGraphemes(doc.Safe(text)); graphemes.Next(); {
		chars = append(chars, graphemes.Str())
	}
	if len(chars) <= most {
		return strings.Join(chars, "")
	}
	return strings.Join(chars[:most/2-1], "") + "…" + strings.Join(chars[len(chars)-most/2:], "")
}

// A Name is a user's text for a point.
type Name struct {
	Point plotter.XY
	Text  string
}

// NameAll starts each name that far from its point.
func (c *Chart) NameAll(offset vg.Point, names []Name) {
	var points plotter.XYLabels
	for _, name := range names {
		points.XYs = append(points.XYs, name.Point)
		points.Labels = append(points.Labels, Label(name.Text))
	}
	labels, err := plotter.NewLabels(points)
	if err != nil {
		c.fail(err)
		return
	}
	labels.Offset = offset
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font = sans(9)
	}
	c.Add(labels)
}

// NamePoints is [Chart.NameAll], but leaves out a name that could overlap an earlier one.
// The axes must have their ranges.
func (c *Chart) NamePoints(offset vg.Point, names []Name) {
	var kept []Name
	for _, name := range names {
		if !slices.ContainsFunc(kept, func(earlier Name) bool { return c.NamesCollide(earlier.Point, name.Point) }) {
			kept = append(kept, name)
		}
	}
	c.NameAll(offset, kept)
}

// NamesCollide reports whether names at the two points could overlap. The axes must have their ranges.
func (c *Chart) NamesCollide(a, b plotter.XY) bool {
	// These are shares of the axes.
	const nameWidth = 0.4
	const nameHeight = 0.06
	across := math.Abs(c.X.Norm(a.X) - c.X.Norm(b.X))
	up := math.Abs(c.Y.Norm(a.Y) - c.Y.Norm(b.Y))
	return across < nameWidth && up < nameHeight
}

// SetRange sets the ends of an axis. Whatever is drawn later may widen it.
func SetRange(axis *plot.Axis, low, high float64) {
	axis.Min = low
	axis.Max = high
}

// FitAxis gives an axis its label, scale and range, once its points are drawn. It chooses a log
// scale, and reports that, if they are so far apart that the small ones would be one blot.
func FitAxis(axis *plot.Axis, label string) (logScale bool) {
	axis.Label.Text = label
	if axis.Min <= 0 || axis.Max < 20*axis.Min {
		SetRange(axis, 0, cmp.Or(1.1*axis.Max, 1))
		return false
	}
	axis.Label.Text += ", on a log scale"
	axis.Scale = plot.LogScale{}
	axis.Tick.Marker = plot.LogTicks{}
	SetRange(axis, axis.Min/1.5, 1.5*axis.Max)
	return true
}

// DecadeBelow returns the largest power of ten that is at most x.
func DecadeBelow(x float64) float64 { return math.Pow(10, math.Floor(math.Log10(x))) }

// Relabel returns the ticks of a ticker, with their labels written by format.
func Relabel(ticker plot.Ticker, format func(value float64) string) plot.Ticker {
	return plot.TickerFunc(func(low, high float64) []plot.Tick {
		ticks := ticker.Ticks(low, high)
		for i, tick := range ticks {
			if !tick.IsMinor() {
				ticks[i].Label = format(tick.Value)
			}
		}
		return ticks
	})
}

// LabelTimes writes the ticks of an axis in nanoseconds as durations.
func LabelTimes(axis *plot.Axis) {
	axis.Tick.Marker = Relabel(axis.Tick.Marker, func(ns float64) string {
		if ns == 0 {
			return "0"
		}
		return doc.Time(ns)
	})
}

// plotWidth is small enough for the text to stay legible when a phone scales a plot down.
const plotWidth = 360

// SVG implements [doc.Image].
func (c *Chart) SVG() ([]byte, error) { return SideBySide(c) }

// SideBySide renders the charts as one SVG, at the height of the first.
func SideBySide(charts ...*Chart) ([]byte, error) {
	const margin = 8
	width := vg.Length(len(charts)) * plotWidth
	image := vgsvg.New(width, charts[0].Height)
	whole := draw.New(image)
	whole.FillPolygon(color.White, []vg.Point{whole.Min, {X: whole.Max.X}, whole.Max, {Y: whole.Max.Y}})
	for i, c := range charts {
		if c.err != nil {
			return nil, c.err
		}
		left := vg.Length(i) * plotWidth
		right := width - left - plotWidth
		c.Draw(draw.Crop(whole, left+margin, -right-margin, margin/2, -margin/2))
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
