package report

import (
	"errors"
	"image/color"
	"strings"

	"github.com/rivo/uniseg"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/flowbench/flowbench/bench/internal/show/table"
	"github.com/flowbench/flowbench/bench/internal/usertext"
)

// mostRows bounds the tasks in a timeline, and the agents in a table or plot.
const mostRows = 40

// The colours are Okabe and Ito's, which colour-blind readers can tell apart.
var (
	blue      = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	orange    = color.RGBA{0xe6, 0x9f, 0x00, 0xff}
	vermilion = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	green     = color.RGBA{0x00, 0x9e, 0x73, 0xff}
	sky       = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	purple    = color.RGBA{0xcc, 0x79, 0xa7, 0xff}
	grey      = color.RGBA{0x99, 0x99, 0x99, 0xff}
	black     = color.RGBA{0x22, 0x22, 0x22, 0xff}
)

// A drawing is a plot under construction. It keeps its errors until it is rendered.
type drawing struct {
	*plot.Plot
	height vg.Length
	err    error
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func newDrawing(height vg.Length) *drawing {
	p := plot.New()
	p.Title.TextStyle.Font = sans(11)
	p.Legend.TextStyle.Font = sans(9)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font = sans(10)
		axis.Tick.Label.Font = sans(10)
	}
	return &drawing{Plot: p, height: height}
}

func (d *drawing) fail(err error) { d.err = errors.Join(d.err, err) }

func (d *drawing) dots(points plotter.XYs, colour color.Color, radius vg.Length) {
	scatter, err := plotter.NewScatter(points)
	if err != nil {
		d.fail(err)
		return
	}
	scatter.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
	d.Add(scatter)
}

// line returns the line that it has added, for a legend.
func (d *drawing) line(points plotter.XYs, style draw.LineStyle) *plotter.Line {
	line, err := plotter.NewLine(points)
	if err != nil {
		d.fail(err)
		return nil
	}
	line.LineStyle = style
	d.Add(line)
	return line
}

// labels writes each name to the right of its point.
func (d *drawing) labels(names plotter.XYLabels) { d.labelsAt(vg.Point{X: 6, Y: -2}, names) }

// labelsAt starts each name that far from its point.
func (d *drawing) labelsAt(offset vg.Point, names plotter.XYLabels) {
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

// rowY returns the height of a row. Rows go down from 0.
func rowY(row int) float64 { return -float64(row) }

// nameRows turns the Y axis into a list of rows.
func (d *drawing) nameRows(names []string) {
	var ticks plot.ConstantTicks
	for row, name := range names {
		ticks = append(ticks, plot.Tick{Value: rowY(row), Label: name})
	}
	d.Y.Tick.Marker = ticks
	d.Y.Tick.Length = 0
	d.Y.Width = 0
	setRange(&d.Y, rowY(len(names))+0.4, 0.6)
}

// markIdeal draws a dashed line at x, through that many rows.
func (d *drawing) markIdeal(x float64, rows int) {
	dashed := draw.LineStyle{Color: black, Width: 0.7, Dashes: []vg.Length{3, 2}}
	d.line(plotter.XYs{{X: x, Y: 0.5}, {X: x, Y: rowY(rows) + 0.5}}, dashed)
}

func setRange(axis *plot.Axis, low, high float64) {
	axis.Min = low
	axis.Max = high
}

// label makes a user's text fit for a plot. It cuts a long one in the middle,
// between whole characters, so that an emoji or an accent is never split.
func label(text string) string {
	const most = 24
	var chars []string
	for graphemes := uniseg.NewGraphemes(usertext.Safe(text)); graphemes.Next(); {
		chars = append(chars, graphemes.Str())
	}
	if len(chars) <= most {
		return strings.Join(chars, "")
	}
	return strings.Join(chars[:most/2-1], "") + "…" + strings.Join(chars[len(chars)-most/2:], "")
}

// timeTicks writes the labels of an axis in nanoseconds as durations.
type timeTicks struct{ plot.Ticker }

func (t timeTicks) Ticks(low, high float64) []plot.Tick {
	ticks := t.Ticker.Ticks(low, high)
	for i, tick := range ticks {
		switch {
		case tick.IsMinor():
		case tick.Value == 0:
			ticks[i].Label = "0"
		default:
			ticks[i].Label = table.Time(tick.Value)
		}
	}
	return ticks
}
