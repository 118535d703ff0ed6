package quota

import "sync"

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
