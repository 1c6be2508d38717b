package peer

import "time"

// SetTimeout lets a test wait long for its ranks to start, and briefly for one that it stops.
func (g *Group) SetTimeout(timeout time.Duration) { g.timeout = timeout }

// Communicator is what a test provides in place of NCCL.
type Communicator = communicator

// LinkBy treats g as a rank among several machines.
func (g *Group) LinkBy(comm Communicator) error { return g.linkBy(comm) }
