package flowcore_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func acceptAll(slots int) *flowcore.Decisions[int] {
	return flowcore.NewDecisions(flowcore.NewSupervision(slots), func(int) flowcore.Verdict { return flowcore.Accepted })
}

// afterASecond runs the inner flow once the others have taken their slots.
func afterASecond(inner Flow, config flowcore.Config) func(Job, int) (int, error) {
	return func(j Job, n int) (int, error) {
		_, _ = sleep(j, 1)
		return nest(inner, config)(j, n)
	}
}

// raceWithOuter runs outer, and while that sleeps three others. None may wait for long.
func raceWithOuter(t *testing.T, config flowcore.Config, outer, other Flow) error {
	t.Helper()
	ctx := timeout(t, time.Hour)
	errs := make([]error, 4)
	var runs sync.WaitGroup
	for i, flow := range []Flow{outer, other, other, other} {
		runs.Go(func() { _, errs[i] = flow.Do(ctx, config, 1) })
		time.Sleep(time.Millisecond)
	}
	began := time.Now()
	runs.Wait()
	require.Less(t, time.Since(began), 30*time.Second)
	return errors.Join(errs...)
}

func TestANestedReviewDoesNotWaitForTasksThatWaitForItsJob(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver, Ledger: newCentLedger(t, ledger.Cap{Limit: 150 * ledger.Cent})}
		metered := func(j Job, n int) (int, error) { return n, spendFiveCents(j, config.Ledger, 100) }
		for name, stage := range map[string]Stage{
			"they wait to start": {Describe: estimateCents(100), Job: stream},
			"their calls wait":   {Job: metered},
		} {
			config.Ledger.Rollover()
			stage.Review = acceptAll(2)
			reviewed := flowcore.New(stage)
			outer := flowcore.New(Stage{Describe: estimateCents(100), Job: afterASecond(reviewed, config)})
			require.ErrorIs(t, raceWithOuter(t, config, outer, reviewed), ledger.ErrCap, name)
		}

		config.Ledger.Rollover()
		reviewed := flowcore.New(Stage{Review: acceptAll(2), Job: chargeCents})
		outer := flowcore.New(Stage{Job: afterASecond(reviewed, config)})
		require.NoError(t, raceWithOuter(t, config, outer, reviewed), "they wait to run alone")
	})
}

func TestANestedReviewLeavesItsJobsLimiterToTheTasksThatHaveTheSlots(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver}
		limiter := oneAtATime()
		review := acceptAll(2)
		outer := flowcore.New(Stage{Limiter: limiter, Job: afterASecond(flowcore.New(Stage{Review: review, Job: sleep}), config)})
		require.NoError(t, raceWithOuter(t, config, outer, flowcore.New(Stage{Review: review, Limiter: limiter, Job: sleep})))
	})
}

func TestJobsThatHoldEverySlotThatTheirNestedReviewsNeedFailWithTheCause(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		config := flowcore.Config{Driver: r.Driver}
		around := func(outer, inner *flowcore.Decisions[int]) Flow {
			return flowcore.New(Stage{Review: outer, Job: afterASecond(flowcore.New(Stage{Review: inner, Job: sleep}), config)})
		}
		shared := acceptAll(2)
		const cause = "give the nested flow a Supervision of its own"
		require.ErrorContains(t, raceWithOuter(t, config, around(shared, shared), around(shared, shared)), cause)

		first, second := acceptAll(1), acceptAll(1)
		require.ErrorContains(t, raceWithOuter(t, config, around(first, second), around(second, first)), cause)

		roomy := acceptAll(5)
		require.NoError(t, raceWithOuter(t, config, around(roomy, roomy), around(roomy, roomy)))
	})
}
