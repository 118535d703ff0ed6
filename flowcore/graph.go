package flowcore

import (
	"container/heap"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A Node is a packet that waits for others. They are given by their index in
// the same call of [Run.PushGraph].
type Node[In any] struct {
	Value In
	// After lists packets that must have ended, however they did.
	After []int
	// Needs lists packets that must have completed, even if then rejected.
	// Otherwise this one is cancelled, once all that it waits for has ended.
	Needs []int
	// Wait is a further pause before the push. It holds no slot.
	Wait time.Duration
}

// PushGraph is [Run.PushAll] for packets that depend on each other. Those that
// become ready together are pushed in the order given. If an index is out of
// range or there is a cycle, it pushes nothing. Do not change nodes until the
// run has ended.
func (r *Run[In]) PushGraph(nodes []Node[In]) error {
	s := &r.run
	g, err := link(nodes)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.release()
	if s.closed {
		return ErrClosed
	}
	if g == nil {
		for i := range nodes {
			r.entry.deliver(s.depart(), nodes[i].Value, nil)
		}
		return s.refusal()
	}
	g.run = s
	g.deliver = func(t *trip, i int) { r.entry.deliver(t, nodes[i].Value, nil) }
	for i := range g.nodes {
		n := &g.nodes[i]
		n.trip = s.depart()
		n.trip.at, n.trip.node = n, n
		if n.awaited == 0 || n.trip.cause != nil {
			n.free()
		}
	}
	return s.refusal()
}

type graph struct {
	run     *run
	nodes   []node
	deliver func(t *trip, index int)
}

type node struct {
	graph      *graph
	trip       *trip
	index      int
	awaited    int // packets that have yet to end
	dependents []edge
	wait       time.Duration
	timer      timer
	doomed     bool // a need did not complete
	freed      bool
}

type edge struct {
	to    *node
	needs bool
}

// link returns nil if no node waits for anything.
func link[In any](nodes []Node[In]) (*graph, error) {
	if !slices.ContainsFunc(nodes, func(n Node[In]) bool { return len(n.After)+len(n.Needs) > 0 || n.Wait > 0 }) {
		return nil, nil //nolint:nilnil // no graph is needed
	}
	g := &graph{nodes: make([]node, len(nodes))}
	for i := range nodes {
		n := &g.nodes[i]
		n.graph, n.index, n.wait = g, i, nodes[i].Wait
		for list, indexes := range [...][]int{nodes[i].After, nodes[i].Needs} {
			for _, k := range indexes {
				if k < 0 || k >= len(nodes) {
					return nil, fmt.Errorf("flowcore: node %d waits for node %d, but there are only %d", i, k, len(nodes))
				}
				g.nodes[k].dependents = append(g.nodes[k].dependents, edge{n, list == 1})
				n.awaited++
			}
		}
	}
	return g, g.checkAcyclic()
}

func (g *graph) checkAcyclic() error {
	reached := make([]int, len(g.nodes)) // edges into each node from freed ones
	var free []int
	for i := range g.nodes {
		if g.nodes[i].awaited == 0 {
			free = append(free, i)
		}
	}
	for k := 0; k < len(free); k++ {
		for _, e := range g.nodes[free[k]].dependents {
			if reached[e.to.index]++; reached[e.to.index] == e.to.awaited {
				free = append(free, e.to.index)
			}
		}
	}
	for i := range g.nodes {
		if reached[i] < g.nodes[i].awaited {
			return fmt.Errorf("flowcore: node %d is on or behind a cycle, and could never start", i)
		}
	}
	return nil
}

// ended tells the node's dependents how its packet came out.
func (n *node) ended(err error) {
	completed := err == nil || errors.Is(err, ErrRejected) && !isFailure(err)
	for _, e := range n.dependents {
		e.to.doomed = e.to.doomed || e.needs && !completed
		if e.to.awaited--; e.to.awaited == 0 && !e.to.freed {
			e.to.free()
		}
	}
}

// free is called once, when the node waits for no other any more.
func (n *node) free() {
	n.freed = true
	if n.doomed && n.trip.cause == nil {
		n.trip.cause = &cancellation{reason: ErrNeedFailed}
	}
	if n.wait > 0 && n.trip.cause == nil {
		n.timer = n.graph.run.after(n.wait, n.becomeReady)
	} else {
		n.becomeReady()
	}
}

// becomeReady leaves the push to settle, so that a long chain of cancellations
// is a loop and not a recursion.
func (n *node) becomeReady() {
	n.timer = nil
	heap.Push(&n.graph.run.ready, n)
}

func (n *node) cancel() {
	switch {
	case !n.freed:
		n.free()
	case n.timer != nil:
		n.timer.stop()
		n.becomeReady()
	}
}

func (n *node) enter() {
	n.trip.at = nil
	n.graph.deliver(n.trip, n.index)
}

// nodeHeap orders ready nodes as they were pushed.
type nodeHeap []*node

func (h nodeHeap) Len() int           { return len(h) }
func (h nodeHeap) Less(i, j int) bool { return h[i].trip.id < h[j].trip.id }
func (h nodeHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }

func (h *nodeHeap) Push(x any) {
	n, _ := x.(*node)
	*h = append(*h, n)
}

func (h *nodeHeap) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return n
}
