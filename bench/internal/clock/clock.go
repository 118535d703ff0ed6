// Package clock runs a tree of processes in virtual time, unchanged and with no root.
//
// The clock stands still while anything can run. When nothing can, it jumps to the next deadline. So an hour of
// waiting takes no time, and the processor's work takes no virtual time. It is [testing/synctest], extended to processes:
//
//	clock.Virtual(ctx, clock.Options{}, func(ctx context.Context, tree clock.Tree) {
//		job := tree.Start(clock.Command{Args: []string{"sleep", "3600"}})
//		began := time.Now()
//		<-job.Done()
//		fmt.Println(time.Since(began).Round(time.Second)) // 1h0m0s, after a few milliseconds
//	})
//
// That takes linux/amd64. [Real] runs the same function on the real clock, anywhere.
//
// # How it works
//
// A process has four ways to learn that time has passed, and each is taken over:
//
//   - It reads a clock. That is a call into the vDSO, a library which the kernel maps into every process.
//     vdso.go patches it to copy the time from a table, so a read costs no more than before.
//   - It waits with a timeout. A seccomp filter (filter.go) stops only those system calls, and a tracer (tracer.go) takes
//     the timeout away. At the deadline it interrupts the call, and makes that look like a timeout (waits.go).
//   - It sets a timer. The kernel never hears of it, and the tracer sends the signal or the tick (timers.go).
//   - It waits for something outside the tree. No such connection is made (network.go), unless it is allowed.
//     The clock then keeps to real time for as long as that is open.
//
// The hard part is to know that nothing can run, since a jump that comes too early is a wrong number. settle.go does that.
// virtual.go joins the processes' clock to the goroutines', and stream.go carries bytes between the two.
// core.go keeps both on one core, for speed.
//
// Sleeps of under 0.1 ms take no time until they add up to 0.25 ms. File times, /proc/uptime, CPU time and the processor's
// cycle counter stay real. A wait for a lock, a file or a named pipe that something outside the tree holds looks like sleep.
package clock

import (
	"context"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
)

// Options are those of one run. [Real] uses only Watch.
type Options struct {
	// Seed orders the deadlines that fall in one instant.
	Seed int64
	// Epoch is the time at which a virtual clock starts. The default is now.
	Epoch time.Time
	// Allow lists what the tree may reach outside itself. Each is HOST:PORT, or the path of a Unix socket.
	Allow []string
	// Serves says which names lead to a command's Door. No other name is found, unless it is allowed or in /etc/hosts.
	Serves func(host string) bool
	// Watch is called often, from outside virtual time. An error from it ends the run.
	Watch func(Status) error
}

// A Status says how far a run has come.
type Status struct {
	Elapsed time.Duration // on the tree's clock
	IsPaced bool          // that keeps to real time now
	// Effort is the real time that the run has taken, less what a busy machine added. It is 0 in real time.
	Effort time.Duration
	// Describe says what each of the busiest processes is doing.
	Describe func() []string
}

// A Tree is the processes of one run. When the run ends, all of them are killed.
type Tree interface {
	// Listen returns a listener on loopback that the processes can reach.
	Listen() (net.Listener, error)
	// Start starts a command. One that cannot be started is a job that has failed.
	Start(Command) *Job
	// Terminate sends SIGTERM to every process.
	Terminate()
	// Coarsen has the clock jump by at least that much, so that a fast timer fires only now and then, and
	// a day is cheap to wait. 0 ends that. In real time it does nothing.
	Coarsen(grain time.Duration)
	Activity() Activity
}

// An Activity has counts that show whether a tree is still at work.
type Activity struct {
	// Changes grows when a process starts, ends or begins to listen. In real time it also grows while one is running.
	Changes int
	// Wakeups counts the deadlines that have passed.
	Wakeups int
	// Listening says that a process has listened on a socket. In real time that is unknown, and it is always set.
	Listening bool
	// IsPaced says that the clock keeps to real time now.
	IsPaced bool
}

// A Command is a program to start. Its standard input is empty.
type Command struct {
	Args           []string
	Env            []string // all of it
	Stdout, Stderr io.Writer
	// Door gets its connections to the names that [Options.Serves] takes. It is from [Tree.Listen], or nil.
	Door net.Listener
}

// A Job is a command that was started, with all the processes that descend from it.
type Job struct {
	done      chan struct{}
	err       error
	processes func() int
}

// Done is closed when the command's own process has ended, and its output so far has been written.
func (j *Job) Done() <-chan struct{} { return j.done }

// Err returns, after Done, why the command failed, or nil.
func (j *Job) Err() error { return j.err }

// Processes counts those of the job that have not ended. In real time it is at most 1.
func (j *Job) Processes() int { return j.processes() }

func (j *Job) end(err error) {
	j.err = err
	close(j.done)
}

func exitError(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return fmt.Errorf("killed by signal %d (%v)", int(status.Signal()), status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit code %d", status.ExitStatus())
	}
	return nil
}

// A Report is what is known of a run after its end.
type Report struct {
	CPU time.Duration // of all the processes
	// Refused and Allowed count the attempts to reach something outside the tree, by its name or address.
	Refused, Allowed map[string]int
	// Paced is the time for which the clock kept to real time, as an allowed connection was open.
	Paced time.Duration
}

// A Func is what runs beside the tree, on its clock. It must return when its context ends, and leave no goroutine.
type Func func(ctx context.Context, tree Tree)

// An UnsupportedError ends a run in which a process did what virtual time does not cover. It would work in real time.
type UnsupportedError struct{ message string }

func (e *UnsupportedError) Error() string { return e.message }
