package route

// A Part is one task's contribution to estimated totals. Unlike a tally's, its figures are not whole.
type Part struct {
	Count                  int
	Solved, Cost, Attempts float64
}

// Parts has one for each task.
type Parts []Part

// Total adds the tasks up. A part can be out of range, so the total is kept to what is possible.
func (p Parts) Total() (total Part) {
	for _, task := range p {
		total.Count += task.Count
		total.Solved += task.Solved
		total.Cost += task.Cost
		total.Attempts += task.Attempts
	}
	total.Solved = min(max(total.Solved, 0), float64(total.Count))
	total.Cost = max(total.Cost, 0)
	return total
}

// Intervals are worked out as a sample's are. The heaviest weight is the most results that one
// recorded try stands for: it sets the precision where no spread can be seen.
func (p Parts) Intervals(heaviest float64) (intervals Intervals) {
	const nothing = 1e-9
	total := p.Total()
	share := total.Solved / float64(total.Count)
	var shareSquares, ratioSquares float64
	for _, task := range p {
		excess := task.Solved - share*float64(task.Count)
		shareSquares += excess * excess
		influence := task.Cost/total.Cost - task.Solved/total.Solved
		ratioSquares += influence * influence
	}
	size := float64(len(p)) / heaviest
	if share*(1-share) > nothing {
		count := float64(total.Count)
		size = min(count, share*(1-share)*count*count/shareSquares)
	}
	intervals.Success = wilson(share, size)
	switch {
	case total.Solved < 2:
	case total.Cost == 0:
		intervals.CostPerSuccess = &Interval{}
	default:
		intervals.CostPerSuccess = aroundRatio(total.Cost/total.Solved, ratioSquares, len(p))
	}
	return intervals
}
