// Package chart draws the plots of HTML pages, on gonum/plot, in one style.
package chart

import (
	"errors"
	"image/color"
	"math"
	"strings"

	"github.com/rivo/uniseg"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/doc"
)

// MostRows bounds the tasks in a timeline, and the agents in a table or plot.
const MostRows = 40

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

// A Chart is a plot under construction. It keeps its errors until it is rendered.
type Chart struct {
	*plot.Plot
	Height vg.Length
	err    error
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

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

func (d *Chart) fail(err error) { d.err = errors.Join(d.err, err) }

func (d *Chart) Dots(points plotter.XYs, colour color.Color, radius vg.Length) {
	scatter, err := plotter.NewScatter(points)
	if err != nil {
		d.fail(err)
		return
	}
	scatter.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
	d.Add(scatter)
}

// Line returns the line that it has added, for a legend.
func (d *Chart) Line(points plotter.XYs, style draw.LineStyle) *plotter.Line {
	line, err := plotter.NewLine(points)
	if err != nil {
		d.fail(err)
		return nil
	}
	line.LineStyle = style
	d.Add(line)
	return line
}

// Labels writes each name to the right of its point.
func (d *Chart) Labels(names plotter.XYLabels) { d.LabelsAt(vg.Point{X: 6, Y: -2}, names) }

// LabelsAt starts each name that far from its point.
func (d *Chart) LabelsAt(offset vg.Point, names plotter.XYLabels) {
	labels, err := plotter.NewLabels(names)
	if err != nil {
		d.fail(err)
		return
	}
	labels.Offset = offset
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font = sans(9)
	}
	d.Add(labels)
}

// RowY returns the height of a row. Rows go down from 0.
func RowY(row int) float64 { return -float64(row) }

// NameRows turns the Y axis into a list of rows.
func (d *Chart) NameRows(names []string) {
	var ticks plot.ConstantTicks
	for row, name := range names {
		ticks = append(ticks, plot.Tick{Value: RowY(row), Label: name})
	}
	d.Y.Tick.Marker = ticks
	d.Y.Tick.Length = 0
	d.Y.Width = 0
	SetRange(&d.Y, RowY(len(names))+0.4, 0.6)
}

// MarkIdeal draws a dashed line at x, through that many rows.
func (d *Chart) MarkIdeal(x float64, rows int) {
	dashed := draw.LineStyle{Color: Black, Width: 0.7, Dashes: []vg.Length{3, 2}}
	d.Line(plotter.XYs{{X: x, Y: 0.5}, {X: x, Y: RowY(rows) + 0.5}}, dashed)
}

func SetRange(axis *plot.Axis, low, high float64) {
	axis.Min = low
	axis.Max = high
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

// TimeTicks writes the labels of an axis in nanoseconds as durations.
type TimeTicks struct{ plot.Ticker }

func (t TimeTicks) Ticks(low, high float64) []plot.Tick {
	ticks := t.Ticker.Ticks(low, high)
	for i, tick := range ticks {
		switch {
		case tick.IsMinor():
		case tick.Value == 0:
			ticks[i].Label = "0"
		default:
			ticks[i].Label = doc.Time(tick.Value)
		}
	}
	return ticks
}

var Dashed = draw.LineStyle{Color: Black, Width: 0.7, Dashes: []vg.Length{3, 2}}

// Level draws a target across the plot.
func (d *Chart) Level(y float64) {
	d.Line(plotter.XYs{{X: d.X.Min, Y: y}, {X: d.X.Max, Y: y}}, Dashed)
}

// NamesCollide reports whether names at the two points could overlap. The axes must have their ranges.
func (d *Chart) NamesCollide(a, b plotter.XY) bool {
	// These are shares of the axes.
	const nameWidth = 0.4
	const nameHeight = 0.06
	across := math.Abs(d.X.Norm(a.X) - d.X.Norm(b.X))
	up := math.Abs(d.Y.Norm(a.Y) - d.Y.Norm(b.Y))
	return across < nameWidth && up < nameHeight
}

// DecadeBelow returns the largest power of ten that is at most x.
func DecadeBelow(x float64) float64 { return math.Pow(10, math.Floor(math.Log10(x))) }
