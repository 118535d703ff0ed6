package flowcore_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
)

// narrow returns a stage that is full with two packets. Packet 0 runs first, and the others sleep.
func narrow(first func(Job, int) (int, error)) Stage {
	return Stage{Strategy: limit(1), Queue: 1, Job: func(j Job, n int) (int, error) {
		if n == 0 {
			return first(j, n)
		}
		return sleep(j, n)
	}}
}

// pushThree returns a job that pushes three packets to the run, inside Blocking.
func pushThree(run **flowcore.Run[int]) func(Job, int) (int, error) {
	return func(j Job, _ int) (int, error) {
		return 0, j.Blocking(func(ctx context.Context) error {
			time.Sleep(time.Second)
			return pushAll(ctx, *run, 1, 1, 1)
		})
	}
}

func pushAll(ctx context.Context, run *flowcore.Run[int], packets ...int) error {
	for _, n := range packets {
		if _, err := run.Push(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

// A deadlock in these tests is a panic of synctest.

func TestANestedJobPushesToTheOuterRun(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		var outer *flowcore.Run[int]
		inner := flowcore.New(Stage{Job: pushThree(&outer)})
		outer = flowcore.New(narrow(nest(inner, flowcore.Config{Driver: r.Driver}))).Start(t.Context(), r.Config, nil)
		require.NoError(t, pushAll(t.Context(), outer, 0))
		require.NoError(t, outer.Await())
		require.EqualValues(t, 4, r.Ledger.Totals().Completed)
	})
}

func TestAJobPushesToAnotherRunOnItsDriver(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		other := flowcore.New(narrow(echo)).Start(t.Context(), r.Config, nil)
		_, err := flowcore.New(Stage{Job: func(j Job, _ int) (int, error) {
			return 0, pushAll(j.Context(), other, 1, 1, 1)
		}}).Do(t.Context(), flowcore.Config{Driver: r.Driver}, 0)
		require.NoError(t, err)
		require.NoError(t, other.Await())
		require.EqualValues(t, 3, r.Ledger.Totals().Completed)
	})
}

func TestRunsPushToEachOtherInACircle(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		runs := make([]*flowcore.Run[int], 3)
		for i := range runs {
			runs[i] = flowcore.New(narrow(pushThree(&runs[(i+1)%3]))).Start(t.Context(), flowcore.Config{Driver: r.Driver}, nil)
		}
		for _, run := range runs {
			require.NoError(t, pushAll(t.Context(), run, 0))
		}
		time.Sleep(time.Minute)
		for _, run := range runs {
			require.NoError(t, run.Await())
		}
	})
}

func TestAJobPushesToARunThatWaitsForWhatItHolds(t *testing.T) {
	accept := func(int) flowcore.Verdict { return flowcore.Accepted }
	for _, shared := range []func() Stage{
		func() Stage { return Stage{Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: 1})} },
		func() Stage { return Stage{Review: flowcore.NewDecisions(flowcore.NewSupervision(1), accept)} },
	} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			stage := shared()
			stage.Queue = 1
			stage.Job = sleep
			other := flowcore.New(stage).Start(t.Context(), r.Config, nil)
			stage.Job = pushThree(&other)
			_, err := flowcore.New(stage).Do(t.Context(), flowcore.Config{Driver: r.Driver}, 0)
			require.NoError(t, err)
			require.NoError(t, other.Await())
		})
	}
}

func TestAPushThatCanSafelyWaitStillDoes(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		other := flowcore.New(narrow(echo)).Start(t.Context(), r.Config, nil)
		_, err := flowcore.New(Stage{Job: pushThree(&other)}).Do(t.Context(), flowcore.Config{Driver: r.Driver}, 0)
		require.NoError(t, err)
		require.Equal(t, 2*time.Second, r.elapsed())
		require.NoError(t, other.Await())
	})
}
