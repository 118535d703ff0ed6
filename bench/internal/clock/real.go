package clock

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Real runs f on the real clock. It cannot keep the processes from the network, and it loses
// sight of one that leaves its process group.
func Real(ctx context.Context, o Options, f Func) (Report, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	tree := &realTree{groups: map[int]string{}}
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		f(ctx, tree)
	}()
	began := time.Now()
	polls := time.NewTicker(100 * time.Millisecond)
	defer polls.Stop()
	for {
		select {
		case <-returned:
			tree.signal(syscall.SIGKILL)
			tree.working.Wait()
			return Report{CPU: tree.cpu}, context.Cause(ctx)
		case <-polls.C:
		}
		if o.Watch == nil {
			continue
		}
		if err := o.Watch(Status{Elapsed: time.Since(began), IsPaced: true, Describe: tree.describe}); err != nil {
			cancel(err)
		}
	}
}

// A realTree has a process group for each job.
type realTree struct {
	working sync.WaitGroup

	mu      sync.Mutex
	groups  map[int]string // their command lines by ID, while they have processes
	killed  bool
	cpu     time.Duration
	members string // at the last look
	changes int
}

func (t *realTree) Listen() (net.Listener, error) { return net.Listen("tcp4", "127.0.0.1:0") }

func (t *realTree) Coarsen(time.Duration) {}

func (t *realTree) Terminate() { t.signal(syscall.SIGTERM) }

func (t *realTree) signal(signal syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.killed = signal == syscall.SIGKILL
	for id := range t.groups {
		_ = syscall.Kill(-id, signal) // it may just have ended
	}
}

func (t *realTree) Start(c Command) *Job {
	job := &Job{done: make(chan struct{}), processes: func() int { return 0 }}
	if err := t.start(c, job); err != nil {
		job.end(err)
	}
	return job
}

// guardScript kills a process group if its input ends with no line, as it does when this process is killed.
const guardScript = `read -r group || exit; read -r dismissed || kill -s KILL -- "-$group"`

func (t *realTree) start(c Command, job *Job) error {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := guard.StdinPipe()
	if err != nil {
		return err
	}
	if err := guard.Start(); err != nil {
		return err
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env, cmd.SysProcAttr = c.Env, &syscall.SysProcAttr{Setsid: true}
	output, err := pipeOutput(cmd, c)
	if err == nil {
		err = cmd.Start()
	}
	output.begin(&t.working)
	if err != nil {
		output.close()
		_ = orders.Close()
		_ = guard.Wait() // it was given no group
		return err
	}
	id := cmd.Process.Pid
	fmt.Fprintln(orders, id)
	t.mu.Lock()
	t.groups[id] = strings.Join(c.Args, " ")
	t.mu.Unlock()
	job.processes = func() int {
		if syscall.Kill(-id, 0) != nil {
			return 0
		}
		return 1
	}
	t.working.Go(func() {
		_ = cmd.Wait() // its state says it all
		output.catchUp()
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		job.end(exitError(status))
		t.awaitGroup(id, job, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		output.close()
		fmt.Fprintln(orders)
		_ = guard.Wait() // it has nothing to report
	})
	return nil
}

// awaitGroup forgets a group as soon as it is empty, since its ID may then be given to another.
func (t *realTree) awaitGroup(id int, job *Job, cpu time.Duration) {
	for {
		t.mu.Lock()
		if t.killed || job.Processes() == 0 {
			delete(t.groups, id)
			t.cpu += cpu
			t.mu.Unlock()
			return
		}
		t.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
	}
}

// Activity asks ps, which is the one way to see other processes that every system has. Without it, nothing seems to change.
func (t *realTree) Activity() Activity {
	listing, _ := exec.Command("ps", "-A", "-o", "pgid=", "-o", "pid=", "-o", "state=").Output()
	t.mu.Lock()
	defer t.mu.Unlock()
	var members string
	for line := range strings.Lines(string(listing)) {
		fields := append(strings.Fields(line), "", "", "")
		if id, _ := strconv.Atoi(fields[0]); t.groups[id] == "" {
			continue
		}
		members += " " + fields[1]
		if strings.ContainsAny(fields[2], "RDU") { // running, or waiting for a disk
			t.changes++
		}
	}
	if members != t.members {
		t.members = members
		t.changes++
	}
	return Activity{Changes: t.changes, Listening: true, IsPaced: true}
}

func (t *realTree) describe() (lines []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, commandLine := range t.groups {
		lines = append(lines, describeProcess(commandLine, id, "has not ended"))
	}
	slices.Sort(lines)
	return lines[:min(len(lines), mostDescribed)]
}

const mostDescribed = 5

func describeProcess(commandLine string, id int, state string) string {
	return fmt.Sprintf("%.100s (process %d) %s", strings.Join(strings.Fields(commandLine), " "), id, state)
}
