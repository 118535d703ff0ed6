package route

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	router "github.com/flowbench/flowbench/flowcore/route"
	"github.com/flowbench/flowbench/ledger"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func matrixOf(t require.TestingT, csv string, by ...string) *matrix {
	table, err := read(csv)
	require.NoError(t, err)
	columns, err := table.selectColumns(by)
	require.NoError(t, err)
	m, err := newMatrix(table, columns)
	require.NoError(t, err)
	return m
}

func replayOf(t require.TestingT, csv string, o Options, by ...string) *Result {
	table, err := read(csv)
	require.NoError(t, err)
	o.By = by
	r, err := Replay(context.Background(), table, o)
	require.NoError(t, err)
	return r
}

// coins is a table in which every try costs a cent and succeeds by the toss of a coin.
func coins(tasks, models int) string { return seededCoins(3, tasks, models) }

func seededCoins(seed uint64, tasks, models int) string {
	random := rand.New(rand.NewPCG(seed, 4))
	var table strings.Builder
	table.WriteString(header)
	for task := range tasks {
		for model := range models {
			fmt.Fprintf(&table, "t%d,m%d,%d,0.01\n", task, model, random.IntN(2))
		}
	}
	return table.String()
}

// escalations is what a router records if it always tries a, and then b on the quarter that a fails.
func escalations() string {
	table := header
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
		got := totals{Count: 1000, Solved: solved}
		require.Equal(t, solved >= 950, got.meets(0.95))
		require.Equal(t, solved >= 70, got.meets(0.07))
		require.Equal(t, solved > 570, got.meets(0.570000001))
	}
}

func TestUnseenTasksExposeAChoiceThatWonByChance(t *testing.T) {
	const tables = 40
	var chosen, unseen float64
	for seed := range uint64(tables) {
		r := replayOf(t, seededCoins(seed, 60, 50), Options{Depth: 1})
		require.Equal(t, 60, r.Unseen.Count)
		chosen += r.Best.rates().Solved / tables
		unseen += r.Unseen.rates().Solved / tables
	}
	require.Greater(t, chosen, 0.62)
	require.InDelta(t, 0.5, unseen, 0.05)
}

func TestATasksSecondTrialDoesNotLeakIntoTheChoice(t *testing.T) {
	table := coins(60, 50)
	r := replayOf(t, table, Options{Depth: 1})
	twice := replayOf(t, table+strings.TrimPrefix(table, header), Options{Depth: 1})
	require.Equal(t, 60, twice.Trials-twice.Tasks)
	require.Contains(t, twice.Warnings[0], "That adds 60 trials.")
	require.Equal(t, 2*r.Unseen.Solved, twice.Unseen.Solved)
	require.InDelta(t, r.Unseen.Intervals.Success.Low, twice.Unseen.Intervals.Success.Low, 1e-9)
}

func TestTooFewTasksGiveNoUnseen(t *testing.T) {
	require.Nil(t, replayOf(t, coins(foldCount-1, 3), Options{Depth: 2}).Unseen)
	require.NotNil(t, replayOf(t, coins(foldCount, 3), Options{Depth: 2}).Unseen)
}

func TestAFallibleCheckerByHand(t *testing.T) {
	r := replayOf(t, header+"x,a,0,1\nx,b,1,10\ny,a,1,1\ny,b,0,10\n", Options{
		Depth:      1,
		Policy:     []string{"a", "b"},
		CheckCost:  ledger.Dollar,
		ErrorRates: []ErrorRates{{FalseAccept: 0.25, FalseReject: 0.5}},
	})
	c := r.Checked[0]
	require.Equal(t, 0.75*0.5+0.5, c.Solved)
	require.Equal(t, 0.25+0.5*0.25, c.Wrong)
	require.Equal(t, 2+0.75+0.5, c.Attempts)
	require.Equal(t, (2*2+1.25*11)*1e9, c.Cost)
}

func TestARoutersLedgerIsKnownToBeSelected(t *testing.T) {
	r := replayOf(t, escalations(), Options{Depth: 2, Floor: 0.9, ErrorRates: UsualErrorRates})
	require.Equal(t, []string{"a", "b"}, r.Best.Models)
	require.Equal(t, 40, r.Best.Count)
	require.Equal(t, r.Best.totals, r.Unseen.totals)
	require.Equal(t, 30, r.Missing.Pairs)
	require.Equal(t, 2, r.LeftOut)
	require.Equal(t, []selection{{Model: "b", After: "a", SuccessElsewhere: 1}}, r.Missing.Selected)
	for _, c := range r.Checked {
		require.Zero(t, c.FalseReject, "b was never tried after a right answer")
	}
}

func TestRandomGapsDoNotLookSelected(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	table := header
	for row := range strings.Lines(strings.TrimPrefix(coins(200, 10), header)) {
		if random.IntN(5) > 0 {
			table += row
		}
	}
	require.Empty(t, replayOf(t, table, Options{Depth: 1}).Missing.Selected)
}

func TestRowsAreMatchedWithinTheByColumns(t *testing.T) {
	const table = "task,model,success,cost,index,vendor\nx,a,0,1,old,p\nx,a,1,1,new,p\nx,b,1,1,new,q\nx,b,0,1,old,q\n"
	o := Options{Depth: 1, Policy: []string{"a", "b"}}
	require.Equal(t, 2, replayOf(t, table, o).Best.Solved, "by their order")
	r := replayOf(t, table, o, "index", "vendor", "model")
	require.Equal(t, 1, r.Best.Solved)
	require.Equal(t, []string{"Rows are matched within the same index."}, r.Warnings)
	require.Zero(t, r.Missing.Pairs)
}

func TestOnlineBillsEveryTryAndCheck(t *testing.T) {
	o := Options{Depth: 2, Floor: 0.7, CheckCost: 7, Draws: 500, Seed: 1}
	online := replayOf(t, coins(50, 4), o).Online
	require.Equal(t, 500, online.Count)
	require.Equal(t, 100, online.LastFifth.Count)
	require.Equal(t, ledger.Money(online.Attempts)*(ledger.Cent+7), online.Cost)
	require.Greater(t, online.Attempts, 500)
	require.LessOrEqual(t, online.Attempts, 1000)

	require.Equal(t, online, replayOf(t, coins(50, 4), o).Online)
	o.Seed++
	require.NotEqual(t, online, replayOf(t, coins(50, 4), o).Online)
}

func TestOnlineTriesNoMissingPair(t *testing.T) {
	online := replayOf(t, header+"x,a,1,1\ny,checker,1,2\nz,a,,\n", Options{Depth: 2, Floor: 1, Draws: 50}).Online
	require.Equal(t, 50, online.Solved)
	require.Equal(t, 50, online.Attempts)
}

func TestASearchThatIsTooLargeOrInterruptedEnds(t *testing.T) {
	m := matrixOf(t, coins(10, 50))
	_, err := m.replay(t.Context(), Options{Depth: 8})
	require.ErrorContains(t, err, "use --depth 4")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = m.replay(ctx, Options{Depth: 4})
	require.ErrorIs(t, err, context.Canceled)
}

// BenchmarkReplay searches 21 models to depth 3 on 500 tasks, and again for each fold.
func BenchmarkReplay(b *testing.B) {
	m := matrixOf(b, coins(500, 21))
	for b.Loop() {
		_, err := m.replay(b.Context(), Options{Depth: 3, Floor: 0.8})
		require.NoError(b, err)
	}
}

func TestALedgersTableReplaysToItsBill(t *testing.T) {
	entries := []ledger.Entry{
		{Serial: 1, Task: "x", Model: "a, cheap", Outcome: ledger.Completed, Rejected: true},
		{Serial: 2, Task: "x", Model: "b", Outcome: ledger.Completed},
		{Serial: 3, Task: "y", Model: "a, cheap", Outcome: ledger.Completed},
	}
	for i := range entries {
		entries[i].Metered = true
		entries[i].Cost = 123_456_789
	}
	var table strings.Builder
	require.NoError(t, router.WriteOutcomes(&table, entries))
	best := replayOf(t, table.String(), Options{Depth: 2, Floor: 1}).Best
	require.Equal(t, []string{"a, cheap", "b"}, best.Models)
	require.EqualValues(t, 3*123_456_789, best.Cost)
}
