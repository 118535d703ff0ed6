package clock

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// An output is the pipes of a command in real time. Package exec would wait for them to be closed, but a
// command has ended when its own process has, even if it has left a child that holds them.
type output []*pipe

type pipe struct {
	near, far *os.File
	to        io.Writer
	copying   sync.Mutex
}

func pipeOutput(cmd *exec.Cmd, c Command) (o output, err error) {
	for _, to := range []io.Writer{c.Stdout, c.Stderr} {
		p := &pipe{to: orDiscard(to)}
		if p.near, p.far, err = os.Pipe(); err != nil {
			return o, err
		}
		o = append(o, p)
	}
	cmd.Stdout, cmd.Stderr = o[0].far, o[1].far
	return o, nil
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}

// begin copies from the pipes until they end or are closed.
func (o output) begin(working *sync.WaitGroup) {
	for _, p := range o {
		_ = p.far.Close()
		raw, _ := p.near.SyscallConn() // it fails only for a nil file
		working.Go(func() { _ = raw.Read(p.copyAll) })
	}
}

// catchUp copies what is in the pipes now.
func (o output) catchUp() {
	for _, p := range o {
		raw, _ := p.near.SyscallConn()
		_ = raw.Control(func(fd uintptr) { p.copyAll(fd) })
	}
}

// copyAll copies until the pipe is empty, and reports whether it has ended. It gives a writer that never stops only a moment.
func (p *pipe) copyAll(fd uintptr) (ended bool) {
	p.copying.Lock()
	defer p.copying.Unlock()
	buffer := make([]byte, 64<<10)
	for began := time.Now(); time.Since(began) < time.Second; {
		n, err := unix.Read(int(fd), buffer)
		if n <= 0 {
			return err == nil
		}
		_, _ = p.to.Write(buffer[:n]) // a writer that fails only loses its own output
	}
	return false
}

func (o output) close() {
	for _, p := range o {
		_ = p.near.Close()
	}
}
