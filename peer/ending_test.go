package peer_test

import (
	"errors"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// spin leaves a kernel on g's device that waits for a flag, which it returns on every rank.
func spin(g *peer.Group, spinning bool) ([]tile.Array[int], error) {
	flags, err := peer.Symmetric[int](g, 1)
	if err == nil && spinning {
		err = g.Device().Launch(await{flags[g.Rank()]})
	}
	return flags, err
}

// usable checks that the device runs kernels again.
func usable(dev *gotile.Device) error {
	a := must(gotile.New[int](dev, 1))
	return expect("a later kernel", dev.Run(greet{Peers: []tile.Array[int]{a}, Value: 7}), a, func(int) int { return 7 })
}

func TestAKernelWaitsForARankThatHasLeft(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		groups := local(t, name, 2)
		onEach(t, groups, func(g *peer.Group) error { return peer.AllReduce(g, must(gotile.New[int](g.Device(), 1))) })
		onEach(t, groups, func(g *peer.Group) error {
			_, err := spin(g, g.Rank() == 0)
			if g.Rank() == 1 {
				time.Sleep(50 * time.Millisecond)
				return errors.Join(err, g.Close())
			}
			return errors.Join(err, refused(g.Barrier(), "rank 1 has closed"), usable(g.Device()))
		})
	}
}

func TestARankLeavesAsACallGoesOn(t *testing.T) {
	for _, name := range []string{"cpu", "sim"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			served, abandoned := local(t, name, 2), local(t, name, 2)
			left, told := make(chan bool), make(chan bool)
			served[1].Stall(func() {}, func() { <-left; time.Sleep(peer.Grace + 200*time.Millisecond) })
			abandoned[0].Stall(func() { go abandoned[0].Close(); <-told }, func() {})
			onEach(t, append(served, abandoned...), func(g *peer.Group) error {
				a := must(gotile.FromSlice(g.Device(), []int{1}))
				switch err := peer.AllReduce(g, a); g {
				case served[0]:
					defer close(left)
					return errors.Join(err, g.Close())
				case served[1]:
					return expect("the rank that is slow to finish", err, a, func(int) int { return 2 })
				case abandoned[1]:
					defer close(told)
					return errors.Join(refused(err, "rank 0 has closed"), usable(g.Device()))
				}
				return nil
			})
		})
	}
}

func TestKernelsWaitForEachOther(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		onEach(t, local(t, name, 2), func(g *peer.Group) error {
			_, err := spin(g, true)
			g.SetTimeout(100 * time.Millisecond)
			return errors.Join(err, refused(g.Barrier(), "did not end within 100ms"), usable(g.Device()))
		})
	}
}

// A rank that goes on to a kernel that waits must not hold up one that is still ending the last call.
func TestAKernelWaitsRightAfterACollective(t *testing.T) {
	onEach(t, local(t, "cpu", 2), func(g *peer.Group) (err error) {
		g.SetTimeout(10 * time.Second)
		a := must(gotile.New[int](g.Device(), 1))
		for round := 0; round < 100 && err == nil; round++ {
			flags := must(peer.Symmetric[int](g, 1))
			var k tile.Kernel = await{flags[g.Rank()]}
			if g.Rank() != round%2 {
				k = raise{flags[round%2]}
			}
			err = errors.Join(peer.AllReduce(g, a), g.Device().Launch(k), g.Barrier())
		}
		return err
	})
}

func TestCloseWaitsForNoKernelAndEndsNone(t *testing.T) {
	groups := local(t, "cpu", 2)
	flags := make([][]tile.Array[int], 2)
	onEach(t, groups, func(g *peer.Group) (err error) {
		if err = peer.AllReduce(g, must(gotile.New[int](g.Device(), 1))); err == nil {
			flags[g.Rank()], err = spin(g, g.Rank() == 0)
		}
		return err
	})
	if err := errors.Join(groups[0].Close(), groups[1].Close(), groups[1].Device().Run(raise{flags[1][0]}), groups[0].Device().Sync()); err != nil {
		t.Error(err)
	}
}

func TestLongWorkIsNoTimeout(t *testing.T) {
	t.Setenv("GOTILE_PEER_TIMEOUT", "50ms")
	g := local(t, "cpu", 1)[0]
	dev := g.Device()
	flag, other, third := gotiletest.New[int](t, dev, 1), must(dev.NewStream()), must(dev.NewStream())
	later := func() {
		gotile.Write(flag, []int{0})
		time.AfterFunc(200*time.Millisecond, func() { third.Launch(raise{flag}) })
	}
	later() // a kernel that waits, but cannot for a rank
	err := errors.Join(dev.Launch(await{flag}), g.Barrier())

	_, errSymmetric := spin(g, false)
	later() // a queue that is slow, but has no kernel that waits
	if err := errors.Join(err, errSymmetric, other.Launch(await{flag}), dev.WaitFor(other), g.Barrier()); err != nil {
		t.Error(err)
	}
}

func TestAGraphWaitsForARank(t *testing.T) {
	t.Setenv("GOTILE_PEER_TIMEOUT", "50ms")
	g := local(t, "cpu", 1)[0]
	flags := must(spin(g, false))
	graph := must(g.Device().Capture(func(q gotile.Queue) error { return q.Launch(await{flags[0]}) }))
	if err := errors.Join(graph.Launch(g.Device()), refused(g.Barrier(), "did not end within 50ms"), graph.Close()); err != nil {
		t.Error(err)
	}
}

// nothingIsKept makes arrays that add up to far more than it ever holds at once.
func nothingIsKept(g *peer.Group) error {
	const bytes = 1 << 17
	dev := g.Device()
	before := dev.Stats().BytesInUse
	for round := range 8 {
		arrays, err := peer.Symmetric[byte](g, (round+1)*bytes)
		if err == nil {
			err = peer.AllToAll(g, arrays[g.Rank()], arrays[g.Rank()])
		}
		if err == nil && round%2 == 0 {
			err = gotile.Free(arrays[g.Rank()])
		}
		if err != nil {
			return err
		}
	}
	const slack = 1024
	if !soon(func() bool { return dev.Stats().BytesInUse <= before+slack }) {
		return errors.New("arrays that are freed or unreachable stay")
	}
	return g.Barrier()
}

func TestFreeWaitsForNoRank(t *testing.T) {
	onDevices(t, func(t *testing.T, name string) {
		groups, _ := warm(t, name, 2, 20*time.Second)
		waiting := make(chan bool)
		onEach(t, groups, func(g *peer.Group) error {
			dev, peers := g.Device(), must(peer.Symmetric[int](g, 2))
			err := errors.Join(dev.Launch(greet{Peers: peers, Rank: g.Rank()}), g.Barrier())
			if g.Rank() == 0 {
				err = errors.Join(err, peer.BarrierAsync(dev, g))
				close(waiting)
			} else {
				<-waiting
				err = errors.Join(err, gotile.Free(peers[1]), peer.BarrierAsync(dev, g))
			}
			return errors.Join(err, dev.Sync())
		})
	})
}

func TestLocalMemoryGoesBack(t *testing.T) {
	groups := local(t, "cpu", 2)
	onEach(t, groups, nothingIsKept)
	for _, g := range groups {
		g.Close()
		eventually(t, "a closed group holds nothing", func() bool { return g.Device().Stats().BytesInUse == 0 })
	}
}
