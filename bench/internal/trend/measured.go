package trend

import (
	"math"
	"slices"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
)

// The noise between snapshots that is assumed until a history shows its own, as a fraction of the figure.
// With only two snapshots, a timing must then change by about 27% to be marked.
const (
	timingNoise = 0.02  // a machine's speed changes from hour to hour
	memoryNoise = 0.002 // what a program allocates hardly does
	// shareOfSpread adds to either, as a figure that varies within a snapshot also varies between them.
	shareOfSpread = 0.25
)

// A move must be this many times the noise between snapshots, and that of the samples within one.
const (
	timesBetween = 2.5 // unless the fit has already found a cut between two levels significant
	timesWithin  = 3
)

// dependsOnLoad reports whether other work on the machine can move the figure.
func (f *figure) dependsOnLoad() bool { return !f.Exact && !samples.IsMemory(f.Unit) }

// measuredMarks returns the steps and the creep of a noisy figure. It also sets the points' Spike.
func measuredMarks(points []point, unit string, threshold float64) []mark {
	if len(points) < 2 {
		return []mark{}
	}
	c := newCurve(points, unit, threshold)
	for c.dropSpikes() {
		c.refit()
	}

	marks := []mark{}
	start := 0 // of the stretch since the last step
	for i := 1; i < len(c.points); i++ {
		if !c.stepsAt(i) {
			continue
		}
		marks = append(marks, c.creeps(start, i)...)
		marks = append(marks, c.step(i))
		start = i
	}
	return append(marks, c.creeps(start, len(c.points))...)
}

// A curve is a figure's points with the fit through them.
type curve struct {
	scale
	fit
	points       []*point // without the spikes
	threshold    float64
	assumedNoise float64
	medianError  float64 // the standard error of a point, from its own samples

	// For each point, its segment and the value that the fit gives it.
	segmentAt []segment
	levels    []float64
}

func newCurve(points []point, unit string, threshold float64) *curve {
	const medianOverMean = 1.253 // the ratio of their standard errors, for a normal distribution
	c := &curve{scale: scaleFor(points), threshold: threshold}
	var counts []float64
	for i := range points {
		c.points = append(c.points, &points[i])
		counts = append(counts, float64(len(points[i].Samples)))
	}
	spread := typicalSpread(points, c.height)
	c.medianError = medianOverMean * spread / math.Sqrt(stats.Median(counts))
	least := timingNoise
	if samples.IsMemory(unit) {
		least = memoryNoise
	}
	c.assumedNoise = math.Hypot(least, shareOfSpread*spread)
	c.refit()
	return c
}

func (c *curve) refit() {
	var values, heights []float64
	for _, p := range c.points {
		values = append(values, p.Value)
		heights = append(heights, c.height(p.Value))
	}
	c.fit = bestFit(heights, c.assumedNoise)
	c.segmentAt = nil
	c.levels = nil
	for _, s := range c.segments {
		// A level segment is given as its median, which leaves a 0 or a count as it was measured.
		level := stats.Median(values[s.start:s.end])
		for i := s.start; i < s.end; i++ {
			if s.sloped {
				level = c.value(s.heightAt(i))
			}
			c.segmentAt = append(c.segmentAt, s)
			c.levels = append(c.levels, level)
		}
	}
}

// dropSpikes takes out the points that are a segment by themselves, and lie above
// or below both their neighbours. It reports whether there were any.
func (c *curve) dropSpikes() bool {
	before := len(c.points)
	for i := 1; i < before-1; i++ {
		value := c.points[i].Value
		left := c.points[i-1]
		right := c.points[i+1]
		standsOut := value > max(left.Value, right.Value) || value < min(left.Value, right.Value)
		// The point after a spike stands out only because of it.
		c.points[i].Spike = c.segmentAt[i].length() == 1 && standsOut && !left.Spike
	}
	c.points = slices.DeleteFunc(c.points, func(p *point) bool { return p.Spike })
	return len(c.points) < before
}

// stepsAt reports whether there is a step between point i and the one before it.
func (c *curve) stepsAt(i int) bool {
	left := c.segmentAt[i-1]
	right := c.segmentAt[i]
	if left.sloped || right.sloped {
		// A line can climb faster than its points did here, and the cut may be only a bend.
		measured := newMove(c.points[i-1].Value, c.points[i].Value)
		return measured.exceeds(c.threshold) && c.moves(i-1, i, c.noiseOfDifference(1))
	}
	return c.moves(i-1, i, timesWithin*c.medianError*errorOfDifference(left.length(), right.length()))
}

// noiseOfDifference is how far apart two levels of that many points each must be, for either kind of noise.
func (c *curve) noiseOfDifference(points int) float64 {
	return max(timesBetween*c.noise, timesWithin*c.medianError) * errorOfDifference(points, points)
}

// errorOfDifference is the standard error of the difference of two means, in that of one point.
func errorOfDifference(before, after int) float64 {
	return math.Sqrt(1/float64(before) + 1/float64(after))
}

// moves reports whether the levels at two points differ by more than the threshold, and by that height.
func (c *curve) moves(from, to int, least float64) bool {
	distance := math.Abs(c.height(c.levels[to]) - c.height(c.levels[from]))
	return distance > least && newMove(c.levels[from], c.levels[to]).exceeds(c.threshold)
}

// creeps returns the rises and falls among the points from start up to end, which have no step between them.
func (c *curve) creeps(start, end int) []mark {
	var marks []mark
	for start < end {
		from, to, found := c.firstCreep(start, end)
		if !found {
			break
		}
		marks = append(marks, c.creep(from, to))
		start = to
	}
	return marks
}

// firstCreep finds the first rise or fall that counts, and follows it until it ends or one goes the other way.
func (c *curve) firstCreep(start, end int) (from, to int, found bool) {
	lowest := start
	highest := start
	for i := start + 1; i < end; i++ {
		if c.levels[i] <= c.levels[lowest] {
			lowest = i
		}
		if c.levels[i] >= c.levels[highest] {
			highest = i
		}
		if c.isCreep(lowest, i) {
			return lowest, c.turningPoint(i, end, +1), true
		}
		if c.isCreep(highest, i) {
			return highest, c.turningPoint(i, end, -1), true
		}
	}
	return 0, 0, false
}

// turningPoint returns the furthest point of creep that goes up (+1) or down (-1) through start.
func (c *curve) turningPoint(start, end int, direction float64) int {
	furthest := start
	for i := start + 1; i < end; i++ {
		if direction*(c.levels[i]-c.levels[furthest]) > 0 {
			furthest = i
		} else if c.isCreep(furthest, i) {
			break
		}
	}
	return furthest
}

// isCreep reports whether the change between two points is too large for noise. It counts a third
// of the points for each end, which is about what the ends of a line are worth.
func (c *curve) isCreep(from, to int) bool {
	points := to - from + 1
	atEachEnd := max(1, points/3)
	return points >= fewestOnSlope && c.moves(from, to, c.noiseOfDifference(atEachEnd))
}

// creep returns the mark from one point to another. The fit evens out the noise of the two
// ends, but where it all but meets them, they are given as measured: 100 allocations, not 100.1.
func (c *curve) creep(from, to int) mark {
	fitted := newMove(c.levels[from], c.levels[to])
	measured := newMove(c.points[from].Value, c.points[to].Value)
	apart := math.Abs(measured.Before-fitted.Before) + math.Abs(measured.After-fitted.After)
	if apart < math.Abs(fitted.After-fitted.Before)/10 && measured.exceeds(c.threshold) {
		fitted = measured
	}
	return mark{Kind: creep, span: c.span(from, to), move: fitted}
}

// step returns the mark between point i and the one before it.
func (c *curve) step(i int) mark {
	levels := newMove(c.besideStep(i-1), c.besideStep(i))
	return mark{Kind: step, span: c.span(i-1, i), move: levels, Unconfirmed: i == 1 || i == len(c.points)-1}
}

// besideStep returns the level at a point. A slope has no level, so there it is what was measured.
func (c *curve) besideStep(i int) float64 {
	if c.segmentAt[i].sloped {
		return c.points[i].Value
	}
	return c.levels[i]
}

func (c *curve) span(from, to int) span { return span{c.points[from].Snapshot, c.points[to].Snapshot} }
