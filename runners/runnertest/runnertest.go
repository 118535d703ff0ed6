// Package runnertest is the conformance suite for runners.
package runnertest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

// Run checks the runner on each case, as a subtest. A case that the runner
// declines with a [runners.SkipError] is skipped with that reason.
func Run(t *testing.T, r runners.Runner) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			err := c.check(r)
			if skip, ok := errors.AsType[*runners.SkipError](err); ok {
				t.Skip(skip.Reason)
			} else if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// Check is Run without a test. It returns every failure, and an error too if
// the runner declined every case.
func Check(r runners.Runner) error {
	var failures []error
	ran := false
	for _, c := range cases {
		err := c.check(r)
		if errors.As(err, new(*runners.SkipError)) {
			continue
		}
		if ran = true; err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	if !ran {
		return errors.New("the runner skipped every case")
	}
	return errors.Join(failures...)
}

// watchdog is far beyond what a case takes even on a busy machine, and short of
// the hour that its abandoned replies would take.
const watchdog = time.Minute

func (c testCase) check(r runners.Runner) error {
	done := make(chan error, 1)
	go func() {
		if c.scenario == "" {
			done <- dispatch(r)
		} else {
			done <- c.exchange(r)
		}
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(watchdog):
		return fmt.Errorf("the runner did not return within %v", watchdog)
	}
}

func dispatch(r runners.Runner) error {
	session, err := runners.OpenDispatch(r, 500, 3)
	if err != nil {
		return err
	}
	if err = session.WarmUp(context.Background()); err == nil {
		_, err = session.Run(context.Background())
	}
	return errors.Join(err, session.Close())
}

// exchange leaves most of the judging to the session's audit.
func (c testCase) exchange(r runners.Runner) error {
	s, err := fixtures.Parse(c.name, strings.NewReader(rates+c.scenario))
	if err != nil {
		return err
	}
	s.Copies = c.copies
	session, err := runners.Open(r, s)
	if err != nil {
		return err
	}
	if c.interrupt {
		err = interrupt(session)
	} else if err = c.run(session); err == nil {
		err = c.run(session) // an instance is used again and again
	}
	return errors.Join(err, session.Close())
}

func (c testCase) run(session *runners.Session) error {
	record, err := session.Run(context.Background())
	if err != nil {
		return err
	}
	got, want := record.Totals, record.Plan.Ideal.Totals
	if got.Value != want.Value || got.Cost != want.Cost || got.Events != want.Events {
		return fmt.Errorf("%w: %s", runners.ErrWrongWork, strings.Join(record.Warnings, "; "))
	}
	if record.Wall < c.atLeast {
		return fmt.Errorf("%w: it took %v, and the work takes at least %v", runners.ErrWrongWork, record.Wall, c.atLeast)
	}
	return nil
}

func interrupt(session *runners.Session) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Millisecond)
	defer cancel()
	record, err := session.Run(ctx)
	if !errors.Is(err, context.DeadlineExceeded) || record == nil {
		return errors.Join(errors.New("an interrupted run must return the context's error and its record"), err)
	}
	if got := record.Totals; got.Completed+got.Failed > 0 {
		return fmt.Errorf("%w: an interrupted run must cancel its tasks, but has %+v", runners.ErrWrongWork, got)
	}
	return nil
}
