package flowcore

import (
	"errors"
	"fmt"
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
	if !anyWaits(nodes) { // which spares them the memory of a graph
		return r.pushEach(len(nodes), func(i int, p *packet) { r.entry.deliver(p, nodes[i].Value, nil) })
	}
	g, err := newGraph(&r.sched, nodes) // before locking, as a large graph takes a while
	if err != nil {
		return err
	}
	g.deliver = func(p *packet, index int) { r.entry.deliver(p, nodes[index].Value, nil) }
	return r.pushEach(len(nodes), func(i int, p *packet) { g.nodes[i].take(p) })
}

func anyWaits[In any](nodes []Node[In]) bool {
	for i := range nodes {
		if n := &nodes[i]; len(n.After) > 0 || len(n.Needs) > 0 || n.Wait > 0 {
			return true
		}
	}
	return false
}

// A graph is the nodes of one call of PushGraph, without their type. Once they
// hold packets, the run's lock guards it.
type graph struct {
	sched *scheduler
	nodes []node
	// deliver sends a node's packet into the flow, with the value at that index.
	deliver func(p *packet, index int)
}

// newGraph links the nodes, and checks that each of them could start.
func newGraph[In any](sched *scheduler, nodes []Node[In]) (*graph, error) {
	g := &graph{sched: sched, nodes: make([]node, len(nodes))}
	for i := range nodes {
		n := &g.nodes[i]
		n.graph = g
		n.index = i
		n.wait = nodes[i].Wait
		if err := g.link(nodes[i].After, edge{to: n}); err != nil {
			return nil, err
		}
		if err := g.link(nodes[i].Needs, edge{to: n, needs: true}); err != nil {
			return nil, err
		}
	}
	return g, g.checkAcyclic()
}

// link adds the edge e to each of the nodes with the indexes in from.
func (g *graph) link(from []int, e edge) error {
	for _, i := range from {
		if i < 0 || i >= len(g.nodes) {
			return fmt.Errorf("flowcore: node %d waits for node %d, but there are only %d", e.to.index, i, len(g.nodes))
		}
		g.nodes[i].dependents = append(g.nodes[i].dependents, e)
		e.to.pending++
	}
	return nil
}

// checkAcyclic plays the graph through, as if every packet ended at once. A node
// that is then still waiting would wait for ever.
func (g *graph) checkAcyclic() error {
	pending := make([]int, len(g.nodes))
	var ready []int
	for i := range g.nodes {
		pending[i] = g.nodes[i].pending
		if pending[i] == 0 {
			ready = append(ready, i)
		}
	}
	for next := 0; next < len(ready); next++ { // ready grows on the way
		for _, e := range g.nodes[ready[next]].dependents {
			pending[e.to.index]--
			if pending[e.to.index] == 0 {
				ready = append(ready, e.to.index)
			}
		}
	}
	for i := range pending {
		if pending[i] > 0 {
			return fmt.Errorf("flowcore: node %d is on or behind a cycle, and could never start", i)
		}
	}
	return nil
}

// A node holds one packet of a graph until it may enter the flow. The node is
// first blocked by other packets, then waits for its timer, and then is among the
// scheduler's readyNodes until it is pushed.
//
// A cancelled node skips the waiting but is still pushed, so that its packet has
// its events and its entry in the ledger like any other.
type node struct {
	graph      *graph
	packet     *packet // may have been recycled once it is pushed
	index      int
	pending    int // edges from packets that have yet to end
	dependents []edge
	wait       time.Duration
	timer      timer // while that wait runs
	needFailed bool
	unblocked  bool
}

// An edge leads from a node to one that waits for it.
type edge struct {
	to    *node
	needs bool // the first must complete, and not only end
}

func (n *node) take(p *packet) {
	n.packet = p
	p.holder = n
	p.node = n
	if n.pending == 0 || p.cause != nil {
		n.unblock()
	}
}

// ended tells the node's dependents how its packet came out.
func (n *node) ended(err error) {
	// A job that returns ErrRejected as its own error has failed.
	rejected := errors.Is(err, ErrRejected) && !isFailure(err)
	completed := err == nil || rejected
	for _, e := range n.dependents {
		dependent := e.to
		if e.needs && !completed {
			dependent.needFailed = true
		}
		dependent.pending--
		if dependent.pending == 0 && !dependent.unblocked { // a cancel unblocks it early
			dependent.unblock()
		}
	}
}

// unblock is called once, when the node waits for no other any more.
func (n *node) unblock() {
	n.unblocked = true
	if n.needFailed && n.packet.cause == nil {
		n.packet.cause = &cancellation{reason: ErrNeedFailed}
	}
	if n.wait > 0 && n.packet.cause == nil {
		n.timer = n.graph.sched.after(n.wait, n.becomeReady)
		return
	}
	n.becomeReady()
}

// becomeReady leaves the push to schedule. That puts nodes that become ready
// together in order, and makes a long chain of cancellations a loop and not a
// recursion.
func (n *node) becomeReady() {
	n.timer = nil
	n.graph.sched.readyNodes.push(n)
}

func (n *node) cancel() {
	switch {
	case !n.unblocked:
		n.unblock()
	case n.timer != nil:
		n.timer.stop()
		n.becomeReady()
	}
}

// push sends the packet into the flow.
func (n *node) push() {
	n.packet.holder = nil
	n.graph.deliver(n.packet, n.index)
}

func (n *node) before(other *node) bool { return n.packet.id < other.packet.id }

// setHeapIndex keeps nothing, as a node leaves the heap only from the top.
func (n *node) setHeapIndex(int) {}
