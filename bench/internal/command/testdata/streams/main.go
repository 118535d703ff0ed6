// Streams starts a workflow every 2 s: a plan, three workers that each use a tool, and a verdict. Every tenth uses a child process for that.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func stream(model, prompt string) {
	body := fmt.Sprintf(`{"model": %q, "stream": true, "messages": [{"role": "user", "content": %q}]}`, model, prompt)
	response, err := client.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	io.Copy(io.Discard, response.Body)
}

func workflow(n int) {
	stream("large", fmt.Sprint("Plan ", n))
	var workers sync.WaitGroup
	for part := range 3 {
		workers.Go(func() {
			stream("small", fmt.Sprint("Work on ", n, part))
			if n%10 != 0 {
				time.Sleep(250 * time.Millisecond)
			} else if err := exec.Command("sleep", "0.25").Run(); err != nil {
				log.Fatal(err)
			}
		})
	}
	workers.Wait()
	stream("large", fmt.Sprint("Judge ", n))
}

func main() {
	var workflows sync.WaitGroup
	for n := range 300 {
		workflows.Go(func() { workflow(n) })
		time.Sleep(2 * time.Second)
	}
	workflows.Wait()
}
