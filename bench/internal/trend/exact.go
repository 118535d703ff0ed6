package trend

import "slices"

// exactMarks marks every change. Samples can vary though they are declared
// exact, and then a change counts only if the two snapshots' ranges are apart.
func exactMarks(points []Point) []Mark {
	marks := []Mark{}
	for i := 1; i < len(points); i++ {
		before := points[i-1]
		after := points[i]
		rose := slices.Min(after.Samples) > slices.Max(before.Samples)
		fell := slices.Max(after.Samples) < slices.Min(before.Samples)
		if rose || fell {
			span := Span{before.Snapshot, after.Snapshot}
			marks = append(marks, Mark{Kind: Step, Span: span, Move: newMove(before.Value, after.Value)})
		}
	}
	return marks
}
