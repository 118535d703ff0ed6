package runners

import "golang.org/x/sys/unix"

// ResponderPID lets tests do harm to the session's responder.
func (s *Session) ResponderPID() int { return s.work.responder.PID() }

// IgnoreLimit gives the work a socket for every task, which the public API
// would never let a runner have.
func (w *Work) IgnoreLimit() error {
	all, err := w.responder.Connect(len(w.plan.Steps) + 1)
	if err != nil {
		return err
	}
	w.sockets, w.lines = all[:len(all)-1], make([]Attempt, len(all))
	for i, socket := range all {
		w.lines[i] = Attempt{work: w, socket: socket, index: i}
	}
	return unix.SetNonblock(all[len(all)-1].FD(), false)
}
