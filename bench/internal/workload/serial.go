package workload

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// longestBacklog is how far a serial runner may fall behind a load and still be measured.
const longestBacklog = 10 * time.Second

// SerialTime returns the ideal time of the scenario for a [runners.Serial] runner. The error is
// a [runners.SkipError] if the scenario has arrivals, and the runner would be far behind them.
func SerialTime(ctx context.Context, s *fixtures.Scenario) (time.Duration, error) {
	limited := *s
	limited.Limit = 1
	serial, err := limited.Forecast(ctx)
	if err != nil || s.Arrivals == nil {
		return serial.Time, err
	}
	asWritten, err := s.Forecast(ctx)
	if err != nil {
		return 0, err
	}
	if serial.Time-asWritten.Time > longestBacklog {
		return 0, runners.Skip("one task at a time cannot keep up with the arrivals, and would take %v", serial.Time.Round(time.Second))
	}
	return serial.Time, nil
}
