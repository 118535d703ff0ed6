// Each kind of wait in Go. It prints what it saw and when, as waits.c does.
package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

const step = 200 * time.Millisecond

func main() {
	began := time.Now()
	say := func(event string, saw bool) { fmt.Printf("%.3f %s %v\n", time.Since(began).Seconds()*1000, event, saw) }
	time.Sleep(step)
	say(fmt.Sprint("sleep on cores: ", runtime.NumCPU()), time.Now().Round(0).Sub(began.Round(0)).Round(step) == step)
	ticker := time.NewTicker(step)
	<-ticker.C
	<-ticker.C
	ticker.Stop()
	say("ticker", true)

	var lock sync.Mutex
	lock.Lock()
	time.AfterFunc(step, lock.Unlock)
	lock.Lock()
	say("lock", true)

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(2 * step) }))
	_, err := server.Client().Get(server.URL)
	say("get", err == nil)
	_, err = (&http.Client{Timeout: step}).Get(server.URL)
	say("client's timeout", os.IsTimeout(err))

	ctx, cancel := context.WithTimeout(context.Background(), step)
	defer cancel()
	say("child", exec.CommandContext(ctx, "sleep", "9").Run() != nil)
	runtime.GC()
	say("collected", true)
}
