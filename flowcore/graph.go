package flowcore

import (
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
	return r.pushEach(len(nodes), func(i int, p *packet) { g.nodes[i].hold(p) })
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
