package slab

import "sync"

// A Pool passes large values from one run to the next, and lets the collector
// have them when they lie idle. The zero value is empty.
type Pool[T any] struct{ pool sync.Pool }

// plug fills the slot that sync.Pool keeps private to each processor. A value
// there would be missed by the next run whenever that starts on another.
type plug struct{}

// Get returns a value that was put back, or a new one.
func (p *Pool[T]) Get() *T {
	for {
		switch v := p.pool.Get().(type) {
		case *T:
			return v
		case nil:
			return new(T)
		}
	}
}

// Put gives a value back.
func (p *Pool[T]) Put(v *T) {
	p.pool.Put((*plug)(nil))
	p.pool.Put(v)
}
