package flowcore

// A packet is one pushed value on its way through a flow, or one branch of it
// inside a join. The value itself changes type from stage to stage, so it
// travels beside the packet.
//
// Packets come from the run's memory, and are zeroed and put back as they end.
type packet struct {
	id     int64         // shared with its branches
	pushed bool          // false for a branch, and for a packet that is not in use
	cause  *cancellation // why it is cancelled, if it is
	holder holder        // where it is now; nil while it is being handed on
	node   *node         // its place in a graph, if PushGraph pushed it

	// A branch returns to fork, where it has this index.
	fork  holder
	index int
}

// A holder is where a packet waits: in a task, a fork or a graph's node.
type holder interface {
	// cancel acts on the packet's cause, which has just been set. It is called a
	// second time if an interrupting cause follows a graceful one.
	cancel()
}

// newPacket returns the next pushed packet. In a cancelled run it is cancelled
// from the start.
func (s *scheduler) newPacket() *packet {
	p := s.memory.packets.Get()
	p.id = s.pushed
	p.pushed = true
	p.cause = s.cause
	s.pushed++
	s.live++
	return p
}

func (s *scheduler) newBranch(parent *packet, fork holder, index int) *packet {
	p := s.memory.packets.Get()
	p.id = parent.id
	p.cause = parent.cause
	p.fork = fork
	p.index = index
	s.branches++
	return p
}

// endPacket takes a pushed packet that has left the last stage.
func (s *scheduler) endPacket(p *packet, err error) {
	if p.node != nil {
		p.node.ended(err)
	}
	s.recyclePacket(p)
	s.live--
	if err != nil {
		s.noteError(err)
	}
}

// noteError keeps what Await needs to know of a packet's error.
func (s *scheduler) noteError(err error) {
	if !isFailure(err) {
		if s.cause != nil {
			s.cutShort = true
		}
		return
	}
	if s.failure != nil {
		return
	}
	s.failure = err
	if s.config.FailFast {
		s.cancel(&cancellation{reason: errPacketFailed})
	}
}

func (s *scheduler) recyclePacket(p *packet) {
	*p = packet{}
	s.memory.packets.Put(p)
}
