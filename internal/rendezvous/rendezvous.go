// Package rendezvous lets the ranks of a group swap short messages in lockstep,
// and tells all of them when one is gone. Arrays never pass through it,
// and ranks on several machines use it only to start NCCL.
package rendezvous

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// message goes between a Member and the hub.
type message struct {
	Hello   *hello   `json:",omitempty"`
	Part    []byte   `json:",omitempty"` // to the hub: this rank's share of an exchange
	Late    string   `json:",omitempty"` // to the hub: this rank has waited this long
	Parts   [][]byte `json:",omitempty"` // from the hub: all shares
	Failure string   `json:",omitempty"` // either way: the group is over
}

// Member is one rank's end. One goroutine at a time may Exchange.
type Member struct {
	timeout time.Duration
	send    func(message)
	hangUp  func()

	replies chan [][]byte
	fail    sync.Once
	broken  chan struct{}
	err     error
}

func newMember(timeout time.Duration) *Member {
	return &Member{timeout: timeout, hangUp: func() {}, replies: make(chan [][]byte, 1), broken: make(chan struct{})}
}

// Local returns the members of a group within this process.
func Local(size int, timeout time.Duration) []*Member {
	h, members := newHub(size), make([]*Member, size)
	for rank := range members {
		members[rank] = h.local(rank, timeout)
	}
	return members
}

func (m *Member) receive(msg message) {
	if msg.Failure == "" {
		select {
		case m.replies <- msg.Parts:
		default: // nothing was asked
		}
		return
	}
	m.fail.Do(func() {
		m.err = errors.New(msg.Failure)
		close(m.broken)
	})
}

// Exchange gives part to every rank, and returns theirs by rank. After an error the group is over.
func (m *Member) Exchange(part []byte) ([][]byte, error) {
	if err := m.Err(); err != nil {
		return nil, err
	}
	m.send(message{Part: part})
	// The hub knows who is late. If it does not say, it is late itself.
	ask := time.AfterFunc(m.timeout, func() { m.send(message{Late: m.timeout.String()}) })
	defer ask.Stop()
	giveUp := time.AfterFunc(m.timeout+time.Second, func() { m.Fail(fmt.Sprintf("rank 0 has not answered within %v", m.timeout)) })
	defer giveUp.Stop()
	select {
	case parts := <-m.replies:
		return parts, nil
	case <-m.broken:
	}
	select {
	case parts := <-m.replies: // a rank may leave as soon as it has its own reply
		return parts, nil
	default:
		return nil, m.err
	}
}

// Fail ends the group for all ranks, unless it is over already.
func (m *Member) Fail(reason string) {
	m.receive(message{Failure: reason})
	m.send(message{Failure: reason})
	m.hangUp()
}

// Err says why the group is over, or is nil.
func (m *Member) Err() error {
	select {
	case <-m.broken:
		return m.err
	default:
		return nil
	}
}

// hub gathers each exchange. Between processes it lives in rank 0.
type hub struct {
	mu      sync.Mutex
	deliver []func(message) // by rank; nil until it joins
	parts   [][]byte
	posted  []bool
	count   int
	failure string
}

func newHub(size int) *hub {
	return &hub{deliver: make([]func(message), size), parts: make([][]byte, size), posted: make([]bool, size)}
}

func (h *hub) local(rank int, timeout time.Duration) *Member {
	m := newMember(timeout)
	m.send = func(msg message) { h.handle(rank, msg) }
	h.deliver[rank] = m.receive
	return m
}

func (h *hub) handle(rank int, msg message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.failure != "":
	case msg.Failure != "":
		h.failure = msg.Failure
		h.broadcast(message{Failure: h.failure})
	case msg.Late != "":
		if h.posted[rank] {
			h.failure = fmt.Sprintf("%s did not arrive within %s", h.missing(), msg.Late)
			h.broadcast(message{Failure: h.failure})
		}
	case !h.posted[rank]:
		h.parts[rank], h.posted[rank] = msg.Part, true
		if h.count++; h.count == len(h.parts) {
			h.broadcast(message{Parts: h.parts})
			h.parts, h.count = make([][]byte, len(h.parts)), 0
			clear(h.posted)
		}
	}
}

// broadcast tells rank 0 last, since the hub ends with its process.
func (h *hub) broadcast(msg message) {
	for rank := len(h.deliver) - 1; rank >= 0; rank-- {
		if h.deliver[rank] != nil {
			h.deliver[rank](msg)
		}
	}
}

func (h *hub) missing() string {
	var ranks []int
	for rank, posted := range h.posted {
		if !posted {
			ranks = append(ranks, rank)
		}
	}
	if len(ranks) == 1 {
		return fmt.Sprint("rank ", ranks[0])
	}
	return fmt.Sprint("ranks ", ranks)
}
