package route_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/route"
	"github.com/flowbench/flowbench/ledger"
)

const cascadeHeader = "task,model,success,cost\n"

func matrix(t require.TestingT, csv string, by ...string) *route.Matrix {
	table, err := route.Read("t.csv", strings.NewReader(csv), nil)
	require.NoError(t, err)
	columns, err := table.Select(by)
	require.NoError(t, err)
	m, err := route.NewMatrix(table, columns)
	require.NoError(t, err)
	return m
}

func replay(t require.TestingT, csv string, o route.Options, by ...string) *route.Replay {
	r, err := matrix(t, csv, by...).Replay(context.Background(), o)
	require.NoError(t, err)
	return r
}

// coins is a table in which every try costs a cent and succeeds by the toss of a coin.
func coins(tasks, models int) string { return seededCoins(3, tasks, models) }

func seededCoins(seed uint64, tasks, models int) string {
	random := rand.New(rand.NewPCG(seed, 4))
	var table strings.Builder
	table.WriteString(cascadeHeader)
	for task := range tasks {
		for model := range models {
			fmt.Fprintf(&table, "t%d,m%d,%d,0.01\n", task, model, random.IntN(2))
		}
	}
	return table.String()
}

// escalations is what a router records if it always tries a, and then b on the quarter that a fails.
func escalations() string {
	table := cascadeHeader
	for task := range 40 {
		table += fmt.Sprintf("t%d,a,%t,0.01\n", task, task%4 != 0)
		if task%4 == 0 {
			table += fmt.Sprintf("t%d,b,%t,1\n", task, task != 0)
		}
	}
	return table
}

func TestAFloorIsMetExactly(t *testing.T) {
	for solved := range 1001 {
		totals := route.Totals{Tally: route.Tally{Count: 1000, Solved: solved}}
		require.Equal(t, solved >= 950, totals.Meets(0.95))
		require.Equal(t, solved >= 70, totals.Meets(0.07))
		require.Equal(t, solved > 570, totals.Meets(0.570000001))
	}
}

func TestUnseenTasksExposeALuckyChoice(t *testing.T) {
	const tables = 40
	var chosen, unseen float64
	for seed := range uint64(tables) {
		r := replay(t, seededCoins(seed, 60, 50), route.Options{Depth: 1})
		require.Equal(t, 60, r.Unseen.Count)
		chosen += r.Best.Share() / tables
		unseen += r.Unseen.Share() / tables
	}
	require.Greater(t, chosen, 0.62)
	require.InDelta(t, 0.5, unseen, 0.05)
}

func TestATasksSecondTrialDoesNotLeakIntoTheChoice(t *testing.T) {
	table := coins(60, 50)
	r := replay(t, table, route.Options{Depth: 1})
	twice := replay(t, table+strings.TrimPrefix(table, cascadeHeader), route.Options{Depth: 1})
	require.Equal(t, 60, twice.Repeated)
	require.Equal(t, 2*r.Unseen.Solved, twice.Unseen.Solved)
	require.InDelta(t, r.Unseen.Intervals.Success.Low, twice.Unseen.Intervals.Success.Low, 1e-9)
}

func TestTooFewTasksGiveNoUnseen(t *testing.T) {
	require.Nil(t, replay(t, coins(route.Folds-1, 3), route.Options{Depth: 2}).Unseen)
	require.NotNil(t, replay(t, coins(route.Folds, 3), route.Options{Depth: 2}).Unseen)
}

func TestAFallibleCheckerByHand(t *testing.T) {
	r := replay(t, cascadeHeader+"x,a,0,1\nx,b,1,10\ny,a,1,1\ny,b,0,10\n", route.Options{
		Depth:     1,
		Policy:    []string{"a", "b"},
		CheckCost: ledger.Dollar,
		Mistakes:  []route.Mistakes{{FalseAccept: 0.25, FalseReject: 0.5}},
	})
	c := r.Checked[0]
	require.Equal(t, 0.75*0.5+0.5, c.Solved)
	require.Equal(t, 0.25+0.5*0.25, c.Wrong)
	require.Equal(t, 2+0.75+0.5, c.Attempts)
	require.Equal(t, (2*2+1.25*11)*1e9, c.Cost)
}

func TestARoutersLedgerIsKnownToBeSelected(t *testing.T) {
	r := replay(t, escalations(), route.Options{Depth: 2, Floor: 0.9, Mistakes: route.UsualMistakes})
	require.Equal(t, []string{"a", "b"}, r.Best.Models)
	require.Equal(t, 40, r.Best.Count)
	require.Equal(t, r.Best.Totals, r.Unseen.Totals)
	require.Equal(t, 30, r.Missing.Pairs)
	require.Equal(t, 2, r.LeftOut)
	require.Equal(t, []route.Selection{{Model: "b", After: "a", SuccessElsewhere: 1}}, r.Missing.Selected)
	for _, c := range r.Checked {
		require.Zero(t, c.FalseReject, "b was never tried after a right answer")
	}
}

func TestRandomGapsDoNotLookSelected(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	table := cascadeHeader
	for row := range strings.Lines(strings.TrimPrefix(coins(200, 10), cascadeHeader)) {
		if random.IntN(5) > 0 {
			table += row
		}
	}
	require.Empty(t, replay(t, table, route.Options{Depth: 1}).Missing.Selected)
}

func TestRowsAreMatchedWithinTheByColumns(t *testing.T) {
	const table = "task,model,success,cost,index,vendor\nx,a,0,1,old,p\nx,a,1,1,new,p\nx,b,1,1,new,q\nx,b,0,1,old,q\n"
	o := route.Options{Depth: 1, Policy: []string{"a", "b"}}
	require.Equal(t, 2, replay(t, table, o).Best.Solved, "by their order")
	r := replay(t, table, o, "index", "vendor", "model")
	require.Equal(t, 1, r.Best.Solved)
	require.Equal(t, []string{"index"}, r.MatchedBy)
	require.Zero(t, r.Missing.Pairs)
}

func TestOnlineBillsEveryTryAndCheck(t *testing.T) {
	o := route.Options{Depth: 2, Floor: 0.7, CheckCost: 7, Draws: 500, Seed: 1}
	online := replay(t, coins(50, 4), o).Online
	require.Equal(t, 500, online.Count)
	require.Equal(t, 100, online.LastFifth.Count)
	require.Equal(t, ledger.Money(online.Attempts)*(ledger.Cent+7), online.Cost)
	require.Greater(t, online.Attempts, 500)
	require.LessOrEqual(t, online.Attempts, 1000)

	require.Equal(t, online, replay(t, coins(50, 4), o).Online)
	o.Seed++
	require.NotEqual(t, online, replay(t, coins(50, 4), o).Online)
}

func TestOnlineTriesNoMissingPair(t *testing.T) {
	online := replay(t, cascadeHeader+"x,a,1,1\ny,checker,1,2\nz,a,,\n", route.Options{Depth: 2, Floor: 1, Draws: 50}).Online
	require.Equal(t, 50, online.Solved)
	require.Equal(t, 50, online.Attempts)
}

func TestASearchThatIsTooLargeOrInterruptedEnds(t *testing.T) {
	m := matrix(t, coins(10, 50))
	_, err := m.Replay(t.Context(), route.Options{Depth: 8})
	require.ErrorContains(t, err, "use --depth 4")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = m.Replay(ctx, route.Options{Depth: 4})
	require.ErrorIs(t, err, context.Canceled)
}

// BenchmarkReplay searches 21 models to depth 3 on 500 tasks, and again for each fold.
func BenchmarkReplay(b *testing.B) {
	m := matrix(b, coins(500, 21))
	for b.Loop() {
		_, err := m.Replay(b.Context(), route.Options{Depth: 3, Floor: 0.8})
		require.NoError(b, err)
	}
}
