package trend

import (
	"math"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/stats"
)

const sparklineKey = "In a history, ↑ and ↓ are steps, and · is a snapshot that lacks the figure."

// mostCells bounds a sparkline. In a longer history, a cell is the median of several snapshots.
const mostCells = 16

var bars = []rune("▁▂▃▄▅▆▇█")

// sparkline draws a figure over its machine's snapshots.
func sparkline(f *Figure, snapshots []int, threshold float64) string {
	cells := min(len(snapshots), mostCells)
	cellOf := func(snapshot int) int { return slices.Index(snapshots, snapshot) * cells / len(snapshots) }
	values := make([][]float64, cells)
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, p := range f.Points {
		cell := cellOf(p.Snapshot)
		values[cell] = append(values[cell], p.Value)
		low = min(low, p.Value)
		high = max(high, p.Value)
	}
	if !f.Exact {
		high = max(high, low+2*threshold*math.Abs(low)) // so that a change too small to count looks small
	}
	arrows := make([]string, cells)
	for _, mark := range f.Marks {
		switch {
		case mark.Kind != Step:
		case mark.Rose():
			arrows[cellOf(mark.To)] = "↑"
		default:
			arrows[cellOf(mark.To)] = "↓"
		}
	}

	var line strings.Builder
	for cell := range cells {
		line.WriteString(arrows[cell])
		line.WriteRune(bar(values[cell], low, high))
	}
	return line.String()
}

func bar(values []float64, low, high float64) rune {
	if len(values) == 0 {
		return '·'
	}
	height := (stats.Median(values) - low) / (high - low)
	if math.IsNaN(height) { // all the values are equal
		return bars[0]
	}
	return bars[int(math.Round(height*float64(len(bars)-1)))]
}
