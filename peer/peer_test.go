package peer_test

import (
	"embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

//go:embed peer_test.go signals_test.go
var source embed.FS

func init() { gotile.Register(source) }

// greet writes Value+r into rank r's array, at this rank's place.
type greet struct {
	Peers       []tile.Array[int]
	Rank, Value int
}

func (greet) Grid() tile.Grid { return tile.Blocks(1) }

func (k greet) Run(b tile.Block) {
	b.Threads(len(k.Peers), func(t tile.Thread) { k.Peers[t.ID()].Set(k.Value+t.ID(), k.Rank) })
}

// await spins until another rank sets Flag.
type await struct{ Flag tile.Array[int] }

func (await) Grid() tile.Grid { return tile.Blocks(1) }

func (k await) Run(b tile.Block) {
	b.Threads(1, func(tile.Thread) {
		for tile.AtomicLoad(k.Flag.Ptr(0), tile.System) == 0 {
		}
	})
}

// raise is what await waits for.
type raise struct{ Flag tile.Array[int] }

func (raise) Grid() tile.Grid { return tile.Blocks(1) }

func (k raise) Run(b tile.Block) {
	b.Threads(1, func(tile.Thread) { tile.AtomicStore(k.Flag.Ptr(0), 1, tile.System) })
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func series[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func expect[T comparable](what string, err error, a tile.Array[T], f func(i int) T) error {
	if err != nil {
		return err
	} else if got, want := must(gotile.ToSlice(a)), series(a.Len(), f); !slices.Equal(got, want) {
		return fmt.Errorf("%s: got %.200s, want %.200s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

func refused(err error, parts ...string) error {
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			return fmt.Errorf("got error %v, want one with %q", err, part)
		}
	}
	return nil
}

// soon collects garbage until done holds, and reports whether it came to that.
func soon(done func() bool) bool {
	for deadline := time.Now().Add(10 * time.Second); !done() && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		runtime.GC()
	}
	return done()
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	if !soon(done) {
		t.Errorf("waited in vain until %s", what)
	}
}

// symmetric goes round twice, so that new arrays take the place of freed ones.
func symmetric(g *peer.Group) error { return errors.Join(greetAll(g), greetAll(g)) }

func greetAll(g *peer.Group) error {
	peers, err := peer.Symmetric[int](g, g.Size())
	if err != nil {
		return err
	}
	err = errors.Join(g.Device().Launch(greet{peers, g.Rank(), 100 * g.Rank()}), g.Barrier())
	next := (g.Rank() + 1) % g.Size()
	return errors.Join(
		expect("own array", err, peers[g.Rank()], func(r int) int { return 100*r + g.Rank() }),
		expect("neighbour's array", err, peers[next], func(r int) int { return 100*r + next }),
		g.Barrier(), gotile.Free(peers[g.Rank()]))
}

type (
	celsius float32
	triple  [3]uint16
)

// sums checks AllReduce on every other element of an array, and that the rest stay.
func sums[T tile.Number](g *peer.Group, n int) error {
	term := func(rank, i int) int { return (i+rank)%3 - 1 }
	whole := must(gotile.FromSlice(g.Device(), series(2*n, func(i int) T { return tile.Convert[T](term(g.Rank(), i)) })))
	return expect(fmt.Sprintf("AllReduce of %d %T", n, *new(T)), peer.AllReduce(g, whole.Step(0, 2)), whole, func(i int) T {
		total := 0
		for rank := range g.Size() {
			if i%2 == 0 || rank == g.Rank() {
				total += term(rank, i)
			}
		}
		return tile.Convert[T](total)
	})
}

func collectives(g *peer.Group) error {
	dev, rank, size := g.Device(), g.Rank(), g.Size()
	errs := []error{sums[celsius](g, 1), sums[celsius](g, 0), sums[celsius](g, 17001), sums[int16](g, 50), sums[tile.BF16](g, 50)}

	scalar := must(gotile.FromSlice(dev, []int{-rank})).Reshape()
	errs = append(errs, expect("AllReduce of a scalar", peer.AllReduce(g, scalar), scalar, func(int) int { return -size * (size - 1) / 2 }))

	cell := func(rank, i int) triple { return triple{uint16(rank), uint16(i), 7} }
	src := must(gotile.FromSlice(dev, series(6, func(i int) triple { return cell(rank, i) }), 2, 3)).T()
	dst := must(gotile.New[triple](dev, 3, size, 2)).Permute(1, 0, 2)
	errs = append(errs, expect("AllGather", peer.AllGather(g, dst, src), dst, func(i int) triple { return cell(i/6, i%2*3+i%6/2) }))

	const part = 2 * 1100
	both := must(gotile.FromSlice(dev, series(size*part, func(i int) int { return rank<<20 + i }), 2*size, part/2))
	errs = append(errs, expect("AllToAll in place", peer.AllToAll(g, both, both), both, func(i int) int { return i/part<<20 + rank*part + i%part }))
	return errors.Join(append(errs, scatterAndBroadcast(g))...)
}

func scatterAndBroadcast(g *peer.Group) error {
	rank, size := g.Rank(), g.Size()
	a := must(gotile.FromSlice(g.Device(), series(size*6, func(i int) int { return rank + i }), size, 6))
	own := a.Index(0, rank)
	return errors.Join(
		expect("ReduceScatter", peer.ReduceScatter(g, own, a), own, func(i int) int { return size*(size-1)/2 + size*(rank*6+i) }),
		expect("Broadcast", peer.Broadcast(g, own, size-1), own, func(i int) int { return size*(size-1)/2 + size*((size-1)*6+i) }))
}

// mistakes has the last rank go wrong. The group must survive.
func mistakes(g *peer.Group) error {
	dev, last := g.Device(), g.Rank() == g.Size()-1
	a := must(gotile.New[int](dev, g.Size(), 2))
	either := func(right, wrong tile.Array[int]) tile.Array[int] {
		if last {
			return wrong
		}
		return right
	}
	errs := []error{
		refused(peer.AllReduce(g, either(a, a.Index(0, 0))), "disagree", fmt.Sprintf("shape [%d 2]", g.Size()), "shape [2]"),
		refused(peer.AllReduce(g, either(a, tile.Array[int]{})), "zero value"),
		refused(peer.AllReduce(g, either(a, a.Index(0, 0).Broadcast(g.Size(), 2))), "broadcast"),
		refused(peer.AllGather(g, a, either(a.Index(0, 0), a)), "must have"),
		refused(peer.AllToAll(g, a, either(a, a.Slice(0, 0, 1))), "equal parts"),
		refused(peer.ReduceScatter(g, a.Index(0, 0), either(a, a.Slice(0, 0, 1))), "a part for each rank"),
		refused(peer.ReduceScatter(g, either(a.Index(0, 0), a), a), "must have [2]"),
		refused(peer.Broadcast(g, a, g.Rank()), "disagree", "from rank 0", "from rank 1"),
		refused(peer.Broadcast(g, a, g.Rank()+1), "the root is"),
	}
	if last {
		_, err := peer.Symmetric[int](g, 1)
		errs = append(errs, refused(err, "disagree"), dev.Launch(greet{Peers: []tile.Array[int]{a.Index(0, 0)}, Rank: 5}))
	} else {
		errs = append(errs, refused(g.Barrier(), "calls Barrier", "calls Symmetric[int]"))
	}
	return errors.Join(append(errs, refused(g.Barrier(), "index 5 is out of range"), g.Barrier())...)
}

func local(t *testing.T, name string, size int) []*peer.Group {
	return closing(t, must(peer.Local(open(t, name, size)...)))
}

func open(t *testing.T, name string, count int) []*gotile.Device {
	return series(count, func(int) *gotile.Device { return gotiletest.Open(t, name) })
}

func closing(t *testing.T, groups []*peer.Group) []*peer.Group {
	for _, g := range groups {
		t.Cleanup(func() { g.Close() })
	}
	return groups
}

func onEach(t *testing.T, groups []*peer.Group, f func(g *peer.Group) error) {
	var all sync.WaitGroup
	for _, g := range groups {
		all.Go(func() {
			if err := f(g); err != nil {
				t.Errorf("rank %d: %v", g.Rank(), err)
				g.Close()
			}
		})
	}
	all.Wait()
}

func TestLocal(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		sizes := []int{3}
		if name == "cpu" || name == "sim" {
			sizes = []int{1, 2, 8}
		}
		for _, size := range sizes {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				groups := local(t, name, size)
				if size > 1 {
					onEach(t, groups, mistakes)
				}
				onEach(t, groups, symmetric)
				onEach(t, groups, collectives)
			})
		}
	}
}

func TestEveryKindOfNumberSums(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		onEach(t, local(t, name, 2), func(g *peer.Group) error {
			return errors.Join(sums[int8](g, 9), sums[int32](g, 9), sums[float64](g, 9),
				sums[tile.F16](g, 9), sums[tile.TF32](g, 9), sums[tile.E4M3](g, 9), sums[tile.E5M2](g, 9))
		})
	}
}

func TestOneCompileForAnyGroupSize(t *testing.T) {
	t.Setenv("GOTILE_CACHE", "off")
	devices := open(t, "cpu", 5)
	var compiles []int
	for _, size := range []int{2, 5, 1} {
		onEach(t, must(peer.Local(devices[:size]...)), func(g *peer.Group) error {
			a := must(gotile.New[float32](g.Device(), size, 8))
			return errors.Join(peer.AllReduce(g, a), peer.AllToAll(g, a, a), peer.AllGather(g, a, a.Index(0, 0)), g.Close())
		})
		compiles = append(compiles, devices[0].Stats().Compiles)
	}
	if compiles[0] != compiles[2] {
		t.Errorf("compiles grew: %v", compiles)
	}
}

func differsInSize[T any](g *peer.Group) error {
	dev, a := g.Device(), must(gotile.New[T](g.Device(), 2))
	_, err := peer.Symmetric[T](g, 2)
	return errors.Join(refused(err, "6-byte", "12-byte"), refused(peer.Broadcast(g, a, 0), "6-byte", "12-byte"),
		peer.BroadcastAsync(dev, g, a, 0), refused(dev.Sync(), "disagree"))
}

func TestTypesOfOneNameDisagree(t *testing.T) {
	onEach(t, local(t, "cpu", 2), func(g *peer.Group) error {
		if g.Rank() == 0 {
			return differsInSize[triple](g)
		}
		type triple [3]uint32
		return differsInSize[triple](g)
	})
}

func TestAMistakeHidesNoFault(t *testing.T) {
	g := local(t, "cpu", 1)[0]
	err := g.Device().Launch(greet{Peers: []tile.Array[int]{must(gotile.New[int](g.Device(), 1))}, Rank: 5})
	if err := errors.Join(err, refused(peer.AllReduce(g, tile.Array[int]{}), "zero value", "index 5 is out of range")); err != nil {
		t.Error(err)
	}
}

func TestAMissingRank(t *testing.T) {
	t.Setenv("GOTILE_PEER_TIMEOUT", "300ms")
	groups := local(t, "cpu", 2)
	err := errors.Join(refused(groups[0].Barrier(), "rank 1 did not arrive within 300ms"), refused(groups[1].Barrier(), "rank 1 did not arrive"))

	t.Setenv("GOTILE_PEER_TIMEOUT", "")
	groups = local(t, "cpu", 3)
	go groups[1].Close()
	if err := errors.Join(err, refused(groups[0].Barrier(), "rank 1 has closed"), groups[0].Close(), refused(groups[0].Barrier(), "is closed")); err != nil {
		t.Error(err)
	}
}

func TestBadGroups(t *testing.T) {
	cpu, sim := gotiletest.Open(t, "cpu"), gotiletest.Open(t, "sim")
	for want, devices := range map[string][]*gotile.Device{"at least one": {}, "same Device": {cpu, cpu}, "one kind": {cpu, sim}, "not opened": {cpu, nil}} {
		if _, err := peer.Local(devices...); refused(err, want) != nil {
			t.Error(refused(err, want))
		}
	}
	a := gotiletest.New[int](t, cpu, 2)
	if err := errors.Join(refused(peer.AllToAll(nil, a, a), "Join or Local"), refused(new(peer.Group).Barrier(), "Join or Local")); err != nil {
		t.Error(err)
	}
}
