// Package quota shares out slots and rates, first come, first served.
//
// Nothing here blocks. Whoever has to wait leaves a wake function, which is called
// once, with a lock of this package held: it must not block or call back.
package quota

import (
	"container/list"
	"sync"
)

// A Semaphore has a fixed number of slots. A freed slot goes straight to the first
// claim in line, so that nobody can slip in between. It is safe for concurrent use.
//
// Its methods take the size, so that the zero value is ready to use.
type Semaphore struct {
	mu    sync.Mutex
	taken int
	line  list.List // of *Claim; empty unless every slot is taken
}

// A Claim is a slot, or a place in line for one.
type Claim struct {
	semaphore *Semaphore
	place     *list.Element // nil once it has its slot
	wake      func()
}

// TryTake takes a slot if one is free. Give it back with [Semaphore.Release].
func (s *Semaphore) TryTake(size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.take(size)
}

// HasFree reports whether TryTake would succeed.
func (s *Semaphore) HasFree(size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.taken < size
}

func (s *Semaphore) take(size int) bool {
	if s.taken >= size {
		return false
	}
	s.taken++
	return true
}

// Claim takes a slot and reports true, or else gets in line: at its front, if urgent.
func (s *Semaphore) Claim(size int, urgent bool, wake func()) (c *Claim, granted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c = &Claim{semaphore: s, wake: wake}
	if s.take(size) {
		return c, true
	}
	c.place = s.line.PushBack(c)
	if urgent {
		s.line.MoveToFront(c.place)
	}
	return c, false
}

// Release gives a slot back. It reports false if none is taken.
func (s *Semaphore) Release() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.release()
}

func (s *Semaphore) release() bool {
	if s.taken == 0 {
		return false
	}
	first := s.line.Front()
	if first == nil {
		s.taken--
		return true
	}
	c, _ := s.line.Remove(first).(*Claim)
	c.place = nil
	c.wake()
	return true
}

// Granted reports whether c has its slot.
func (c *Claim) Granted() bool {
	c.semaphore.mu.Lock()
	defer c.semaphore.mu.Unlock()
	return c.place == nil
}

// Drop gives up the slot or the place in line. Call it at most once, and not for
// a slot that goes back through [Semaphore.Release].
func (c *Claim) Drop() (hadSlot bool) {
	s := c.semaphore
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.place == nil {
		return s.release()
	}
	s.line.Remove(c.place)
	return false
}

// A Mailbox calls functions one after another, in the order they were posted, on a
// goroutine that lasts only while there are some. So a wake function can have locks
// taken for it, and those who are woken keep their order. The zero value is empty.
type Mailbox struct {
	mu         sync.Mutex
	posted     []func()
	delivering bool
}

// Post never blocks.
func (m *Mailbox) Post(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.posted = append(m.posted, f)
	if !m.delivering {
		m.delivering = true
		go m.deliver()
	}
}

func (m *Mailbox) deliver() {
	for batch := m.takeAll(); batch != nil; batch = m.takeAll() {
		for _, f := range batch {
			f()
		}
	}
}

func (m *Mailbox) takeAll() []func() {
	m.mu.Lock()
	defer m.mu.Unlock()
	batch := m.posted
	m.posted = nil
	m.delivering = batch != nil
	return batch
}
