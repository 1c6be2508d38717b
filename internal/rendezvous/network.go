package rendezvous

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"time"
)

// hello is a rank's first message.
type hello struct {
	Protocol   string
	Rank, Size int
}

const protocol = "gotile peer 1"

// maxPart bounds the encoding of one rank's share of a message.
const maxPart = 16 << 10

// Join returns when all ranks have met at rank 0's host and port.
func Join(host, port string, rank, size int, timeout time.Duration) (m *Member, err error) {
	if rank == 0 {
		var listener net.Listener
		if listener, err = listen(host, port); err != nil {
			return nil, err
		}
		defer listener.Close()
		m = serve(listener, size, timeout)
	} else if m, err = dial(net.JoinHostPort(host, port), hello{protocol, rank, size}, timeout); err != nil {
		return nil, err
	}
	if _, err := m.Exchange(nil); err != nil {
		m.Fail(err.Error())
		return nil, err
	}
	return m, nil
}

// listen stays on the loopback interface if the ranks do. Any other name may
// mean one address to this machine and another to the rest.
func listen(host, port string) (net.Listener, error) {
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		host = ""
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// link carries messages as lines of JSON.
type link struct {
	net.Conn
	lines   *bufio.Scanner
	timeout time.Duration
}

func newLink(c net.Conn, limit int, timeout time.Duration) *link {
	l := &link{c, bufio.NewScanner(c), timeout}
	l.lines.Buffer(nil, limit)
	return l
}

func (l *link) write(msg message) {
	l.SetWriteDeadline(time.Now().Add(l.timeout))
	if json.NewEncoder(l).Encode(msg) != nil {
		l.Close() // which its reader reports
	}
}

func (l *link) read() (msg message, ok bool) {
	ok = l.lines.Scan() && json.Unmarshal(l.lines.Bytes(), &msg) == nil
	return msg, ok
}

func serve(listener net.Listener, size int, timeout time.Duration) *Member {
	h := newHub(size)
	m := h.local(0, timeout)
	over, hangUp := context.WithCancel(context.Background())
	m.hangUp = hangUp
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				defer context.AfterFunc(over, func() { c.Close() })()
				h.attend(newLink(c, maxPart, timeout))
			}()
		}
	}()
	return m
}

func (h *hub) attend(l *link) {
	l.SetReadDeadline(time.Now().Add(l.timeout))
	first, ok := l.read()
	if !ok || first.Hello == nil || first.Hello.Protocol != protocol {
		return // no rank, and no reason to end the group
	}
	l.SetReadDeadline(time.Time{})
	rank := first.Hello.Rank
	if refusal := h.admit(*first.Hello, l.write); refusal != "" {
		l.write(message{Failure: refusal})
		h.handle(0, message{Failure: refusal})
	} else {
		for msg, ok := l.read(); ok; msg, ok = l.read() {
			h.handle(rank, msg)
		}
		h.handle(rank, message{Failure: lost(rank)})
	}
}

func (h *hub) admit(who hello, deliver func(message)) (refusal string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch size := len(h.deliver); {
	case h.failure != "":
		return h.failure
	case who.Size != size || who.Rank < 0 || who.Rank >= size:
		return fmt.Sprintf("rank %d has a world size of %d, and rank 0 of %d", who.Rank, who.Size, size)
	case h.deliver[who.Rank] != nil:
		return fmt.Sprintf("two processes have rank %d", who.Rank)
	}
	h.deliver[who.Rank] = deliver
	return ""
}

func lost(rank int) string { return fmt.Sprintf("rank %d has died or lost its connection", rank) }

func dial(address string, who hello, timeout time.Duration) (*Member, error) {
	dialer := net.Dialer{Deadline: time.Now().Add(timeout)}
	c, err := dialer.Dial("tcp", address)
	for err != nil { // rank 0 may start later
		if time.Sleep(20 * time.Millisecond); time.Now().After(dialer.Deadline) {
			return nil, fmt.Errorf("rank 0 did not arrive within %v: %w", timeout, err)
		}
		c, err = dialer.Dial("tcp", address)
	}
	l, m := newLink(c, who.Size*maxPart, timeout), newMember(timeout)
	m.send, m.hangUp = l.write, func() { c.Close() }
	l.write(message{Hello: &who})
	go func() {
		defer c.Close()
		for msg, ok := l.read(); ok && (msg.Failure != "" || len(msg.Parts) == who.Size); msg, ok = l.read() {
			m.receive(msg)
		}
		m.receive(message{Failure: lost(0)})
	}()
	return m, nil
}
