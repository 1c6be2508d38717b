package rendezvous

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"
)

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return port
}

// joining runs f for each {rank, size}, with what Join gave it.
func joining(port string, timeout time.Duration, ranks [][2]int, f func(rank int, m *Member, err error)) {
	var all sync.WaitGroup
	for _, r := range ranks {
		all.Go(func() {
			m, err := Join("127.0.0.1", port, r[0], r[1], timeout)
			if f(r[0], m, err); err == nil {
				m.Fail("done")
			}
		})
	}
	all.Wait()
}

func wantError(t *testing.T, rank int, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("rank %d: got %v, want %q", rank, err, want)
	}
}

var three = [][2]int{{2, 3}, {1, 3}, {0, 3}}

func TestExchange(t *testing.T) {
	port := freePort(t)
	for range 10 { // each rank leaves right after its last reply
		joining(port, time.Minute, three, func(rank int, m *Member, err error) {
			for round := 0; round < 5 && err == nil; round++ {
				var parts [][]byte
				parts, err = m.Exchange([]byte{byte(10*round + rank)})
				if got, want := fmt.Sprint(parts), fmt.Sprintf("[[%d] [%d] [%d]]", 10*round, 10*round+1, 10*round+2); got != want {
					t.Errorf("rank %d: got %s, want %s", rank, got, want)
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestARankDies(t *testing.T) {
	for dying := range 3 {
		joining(freePort(t), time.Minute, three, func(rank int, m *Member, err error) {
			if err != nil {
				t.Error(err)
			} else if rank == dying {
				m.hangUp()
				<-m.broken
			} else {
				_, err := m.Exchange(nil)
				wantError(t, rank, err, "has died")
			}
		})
	}
}

func TestJoinFails(t *testing.T) {
	for want, ranks := range map[string][][2]int{
		"did not arrive within 1s":               {{0, 3}, {1, 3}},
		"rank 0 did not arrive":                  {{1, 2}},
		"ranks [1 2] did not":                    {{0, 3}},
		"rank 1 has a world size of 3, and rank": {{0, 2}, {1, 3}},
		"two processes have rank 1":              {{0, 3}, {1, 3}, {1, 3}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			joining(freePort(t), time.Second, ranks, func(rank int, _ *Member, err error) { wantError(t, rank, err, want) })
		})
	}
}

func TestOtherClientsAreIgnored(t *testing.T) {
	listener, err := listen("127.0.0.1", "0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	first := serve(listener, 2, time.Minute)
	defer first.Fail("done")
	for _, text := range []string{"GET / HTTP/1.1\r\n\r\n", "{}\n", strings.Repeat("x", 2*maxPart)} {
		c, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		c.Write([]byte(text))
		c.Read(make([]byte, 1)) // until the hub hangs up
		c.Close()
	}
	second, err := dial(listener.Addr().String(), hello{protocol, 1, 2}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	go second.Exchange([]byte("b"))
	if parts, err := first.Exchange([]byte("a")); fmt.Sprintf("%s", parts) != "[a b]" {
		t.Errorf("got %s, %v", parts, err)
	}
}
