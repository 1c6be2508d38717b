package race

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// model keeps a whole vector clock for each thread, and every access.
type model struct {
	clocks [][]int
	past   []past
}

type past struct {
	thread, time int
	from, to     int
	write        bool
}

func (m *model) sync(threads []int) {
	joined := make([]int, len(m.clocks))
	for _, t := range threads {
		for i, time := range m.clocks[t] {
			joined[i] = max(joined[i], time)
		}
	}
	for _, t := range threads {
		m.clocks[t] = slices.Clone(joined)
		m.clocks[t][t]++
	}
}

func (m *model) races(a past) bool {
	a.time = m.clocks[a.thread][a.thread]
	m.past = append(m.past, a)
	return slices.ContainsFunc(m.past, func(p past) bool {
		return (p.write || a.write) && p.from < a.to && a.from < p.to && p.time > m.clocks[a.thread][p.thread]
	})
}

// With barriers of whole warps the shadow is exact. With any others it reports only true races.
func TestAgreesWithVectorClocks(t *testing.T) {
	const warps, lanes = 3, 3
	random := rand.New(rand.NewPCG(1, 1))
	var shadow Shadow
	var found [2]int
	for trial := range 20000 {
		shadow.Clear()
		partial := trial%2 == 1
		var order [warps]Warp
		var m model
		for thread := range warps * lanes {
			order[thread/lanes].Reset(Agent(thread/lanes), 1<<lanes-1)
			m.clocks = append(m.clocks, make([]int, warps*lanes))
			m.clocks[thread][thread] = 1
		}
		for range 60 {
			if random.IntN(2) == 0 {
				var masks [warps]uint32
				var threads []int
				var barrier Clock
				for w := range masks {
					if masks[w] = uint32(random.IntN(1 << lanes)); !partial {
						masks[w] = min(masks[w]/2, 1) * (1<<lanes - 1)
					}
					for lane := range lanes {
						if masks[w]>>lane&1 != 0 {
							threads = append(threads, w*lanes+lane)
						}
					}
					if masks[w] != 0 {
						order[w].Release(masks[w], &barrier)
					}
				}
				for w, mask := range masks {
					if mask != 0 {
						order[w].Acquire(mask, barrier)
					}
				}
				m.sync(threads)
				continue
			}
			size := 1 << random.IntN(5)
			p := past{thread: random.IntN(warps * lanes), from: random.IntN(32/size) * size, write: random.IntN(4) == 0}
			p.to = p.from + size
			w, lane := &order[p.thread/lanes], uint32(1)<<(p.thread%lanes)
			a := Access{Kind: Read, Warp: w, Lanes: lane, Event: w.Now(lane)}
			if p.write {
				a.Kind = Write
			}
			got, want := shadow.Touch(&a, uint64(p.from), make([]byte, size), nil) != nil, m.races(p)
			if got != want && (got || !partial) {
				t.Fatalf("trial %d: race is %v, want %v, after %v", trial, got, want, m.past)
			}
			if got {
				found[trial%2]++
			}
			if want {
				break
			}
		}
	}
	if min(found[0], found[1]) < 1000 {
		t.Errorf("only %v trials had a race", found)
	}
}
