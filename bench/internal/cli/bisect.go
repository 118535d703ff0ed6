package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/gate"
	"github.com/flowbench/flowbench/bench/internal/gate/checkout"
)

type bisectFlags struct {
	policyFlags
	pairing pairingFlags
}

func (a *app) bisect() *cobra.Command {
	var f bisectFlags
	cmd := &cobra.Command{
		Use:   "bisect GOOD..BAD [PACKAGES] [-- TEST FLAGS]",
		Short: "Find the commit that made a benchmark worse",
		Long: `bisect runs the gate between GOOD and BAD, takes the worst regression, and searches
the commits between them for it. It skips those that do not build, and confirms its
answer with a fresh comparison. It does not touch the checkout. --max-time is for
each comparison.

The exit code is 0 for a confirmed answer, and otherwise 2.`,
		Example: `  flowbench bisect v1.4.0..main
  flowbench bisect HEAD~20..HEAD --bench Parse ./internal/parser`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(a, cmd, args) },
	}
	f.add(cmd)
	f.pairing.add(cmd, time.Minute)
	a.formatFlag(cmd)
	return cmd
}

func (f *bisectFlags) run(a *app, cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	args, testFlags := splitAtDash(cmd, args)
	good, bad, isRange := strings.Cut(args[0], "..")
	if !isRange || good == "" || strings.HasPrefix(bad, ".") {
		return fmt.Errorf("%q is no range of commits; write GOOD..BAD, such as v1.4.0..main", args[0])
	}
	policy, err := f.policy(cmd)
	if err != nil {
		return err
	}
	search := gate.Search{Tried: func(step gate.Step) { a.tell(fmt.Sprintf("%.8s is %s", step.ID, step.Outcome)) }}
	search.Options, err = f.pairing.options(a, &f.policyFlags, policy, args[1:], testFlags)
	if err != nil {
		return err
	}
	search.Checkout, err = checkout.Open(ctx, ".")
	if err != nil {
		return err
	}
	search.Options.Base, err = revision(ctx, search.Checkout, good)
	if err != nil {
		return err
	}
	search.Options.Head, err = revision(ctx, search.Checkout, cmp.Or(bad, "HEAD"))
	if err != nil {
		return err
	}

	repository, err := openRepository(ctx, search.Checkout)
	if err != nil {
		return err
	}
	defer repository.Close()
	search.Compare = repository.Compare
	result, err := search.Run(ctx)
	if err != nil {
		return err
	}
	if err := a.print(gate.BisectionView{Bisection: result}); err != nil {
		return err
	}
	if !result.Confirmed {
		return errors.New("the answer was not confirmed; the change may be spread over many commits, " +
			"or too small for this machine's noise, so raise --max-time or lower --threshold")
	}
	return nil
}
