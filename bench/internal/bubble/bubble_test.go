package bubble

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	const leakedOnPurpose = module + "bench/internal/bubble.TestALeakedGoroutineIsFoundWithItsLine.func1.1"
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction(leakedOnPurpose))
}

func TestTimeIsVirtualWithoutARealTest(t *testing.T) {
	var slept time.Duration
	b := Start(func() {
		began := time.Now()
		time.Sleep(1000 * time.Hour)
		slept = time.Since(began)
	})
	<-b.Done()
	require.NoError(t, b.Err())
	require.False(t, b.Leaked())
	require.Equal(t, 1000*time.Hour, slept)
}

func TestALeakedGoroutineIsFoundWithItsLine(t *testing.T) {
	b := Start(func() {
		go func() { <-make(chan int) }()
	})
	<-b.Done()
	require.NoError(t, b.Err())
	require.True(t, b.Leaked())
	leaked := b.Goroutines()
	require.Len(t, leaked, 1)
	require.Regexp(t, `bubble_test\.go:\d+ in bubble\.TestALeakedGoroutineIsFoundWithItsLine\.func`, leaked[0].Line)
}

func TestWhatStopsTimeIsToldApart(t *testing.T) {
	var lock sync.RWMutex
	lock.Lock()
	outside := make(chan int)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()

	b := Start(func() {
		var all sync.WaitGroup
		all.Go(lock.RLock)
		all.Go(func() { <-outside })
		all.Go(func() { _, _ = reader.Read(make([]byte, 1)) })
		time.Sleep(time.Second)
		all.Wait()
	})
	var waits []Wait
	require.Eventually(t, func() bool {
		waits = nil
		for _, g := range Blockers(b.Goroutines()) {
			waits = append(waits, g.Wait)
		}
		return len(waits) > 0
	}, time.Minute, time.Millisecond)
	require.ElementsMatch(t, []Wait{Lock, Outside, Socket}, waits)

	lock.Unlock()
	close(outside)
	require.NoError(t, writer.Close())
	<-b.Done()
	require.False(t, b.Leaked())
}

func TestALibrarysGoroutineIsKnownByWhereItWasStarted(t *testing.T) {
	g := parse("goroutine 9 [select (durable), 3 minutes, synctest bubble 12]:\n" +
		"example.com/pool.(*Pool[...]).reap(0xc0, {0x1, 0x2})\n\t/home/a b/pkg/mod/example.com/pool@v1.2.0/reap.go:31 +0x1d\n" +
		"created by example.com/pool.New in goroutine 8\n\t/home/a b/pkg/mod/example.com/pool@v1.2.0/pool.go:12 +0x7\n")
	require.Equal(t, Goroutine{
		Wait:   Virtual,
		Origin: "/home/a b/pkg/mod/example.com/pool@v1.2.0/pool.go:12 in pool.New",
		bubble: "12",
	}, g)
}
