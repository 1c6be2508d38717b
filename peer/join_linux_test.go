package peer_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/ranktest"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/peer"
	"github.com/gotile/gotile/tile"
)

// files stands in for the driver between processes on cpu and sim: memory is a file that each maps.
type files struct {
	dev  *gotile.Device
	full *atomic.Bool // for the next allocation
}

func (files) Card() (string, error)  { return "", nil }
func (files) CanImport(string) error { return nil }

func (s files) NewExported(bytes int) (*view.Buffer, *os.File, error) {
	if s.full.Swap(false) {
		return nil, nil, device.ErrOutOfMemory
	}
	f := must(os.CreateTemp("", ""))
	b, err := s.Import(f, bytes)
	return b, f, errors.Join(err, os.Remove(f.Name()), f.Truncate(int64(bytes)))
}

func (s files) Import(f *os.File, bytes int) (*view.Buffer, error) {
	data := must(syscall.Mmap(int(f.Fd()), 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED))
	a, err := gotile.Wrap[byte](s.dev, unsafe.Pointer(&data[0]), []int{bytes}, nil)
	return engine.ViewOf(a).Buffer, err
}

// joinMapped joins so that ranks map each other's memory. Where that is simulated, rank 1 runs out of it once.
func joinMapped(dev *gotile.Device) (*peer.Group, error) {
	if dev.Handle() != 0 {
		return peer.Join(dev)
	}
	s := files{dev, new(atomic.Bool)}
	s.full.Store(os.Getenv("RANK") == "1")
	return peer.JoinWith(dev, s)
}

// overPCIe is a GPU that has no atomics in any other.
type overPCIe struct{ peer.Exporter }

func (overPCIe) CanImport(string) error { return noAtomics }

// joinRelayed joins so that ranks go through the host, on a GPU since rank 1 finds a reason to.
func joinRelayed(dev *gotile.Device) (*peer.Group, error) {
	if dev.Handle() != 0 && os.Getenv("RANK") == "1" {
		return peer.JoinWith(dev, overPCIe{(*engine.Device)(dev)})
	}
	return peer.Join(dev)
}

func unmapped(g *peer.Group, why string) error {
	_, err := peer.Symmetric[int](g, 1)
	return refused(err, "cannot map each other's memory", why)
}

// In each role the last rank ends with no Close.
var roles = map[string]struct {
	join func(*gotile.Device) (*peer.Group, error)
	play func(*peer.Group) error
}{
	"mapped": {joinMapped, func(g *peer.Group) error {
		return errors.Join(mistakes(g), symmetric(g), collectives(g), replays(g), rings(g), freeUnmapsAll(g), nothingIsKept(g), outlives(g))
	}},
	"relayed": {joinRelayed, func(g *peer.Group) error {
		why, long := string(noAtomics), manyRounds
		if g.Device().Handle() == 0 {
			why = "only cuda devices"
		}
		if strings.HasPrefix(os.Getenv("GOTILE_DEVICE"), "sim") {
			long = (*peer.Group).Barrier
		}
		return errors.Join(unmapped(g, why), mistakes(g), collectives(g), replays(g), long(g), dies(g))
	}},
	"network": {peer.Join, func(g *peer.Group) error {
		return errors.Join(unmapped(g, "several machines"), mistakes(g), collectives(g), replays(g), dies(g))
	}},
	"disagree": {peer.Join, disagrees},
	"stood-up": {peer.Join, isStoodUp},
	"late": {peer.Join, func(g *peer.Group) error {
		err := g.Barrier()
		if g.SetTimeout(500 * time.Millisecond); isLast(g) {
			time.Sleep(1500 * time.Millisecond)
			return err
		}
		return errors.Join(err, refused(g.Barrier(), "did not arrive within 500ms"), usable(g.Device()))
	}},
	// The last rank makes no call, so that NCCL has yet to connect to it.
	"absent": {peer.Join, func(g *peer.Group) error {
		if g.SetTimeout(500 * time.Millisecond); isLast(g) {
			time.Sleep(7 * time.Second)
			return nil
		}
		return errors.Join(refused(g.Barrier(), "did not arrive within 500ms"), usable(g.Device()))
	}},
	// The last rank ends while the others have collectives queued.
	"killed": {joinMapped, func(g *peer.Group) error {
		a := must(gotile.New[int](g.Device(), 1))
		if err := peer.AllReduce(g, a); err != nil || isLast(g) {
			time.Sleep(300 * time.Millisecond)
			return err
		}
		peer.AllReduceAsync(g.Device(), g, a) // which is refused if this rank is the slower
		return errors.Join(refused(g.Barrier(), "has died"), refused(peer.BarrierAsync(g.Device(), g), "has died"), usable(g.Device()))
	}},
	"sum": {peer.Join, func(g *peer.Group) error {
		a := must(gotile.FromSlice(g.Device(), []int{g.Rank() + 1}))
		err := peer.AllReduce(g, a)
		fmt.Println("rank", g.Rank(), "of", g.Size(), "has", must(gotile.ToSlice(a)))
		return err
	}},
}

// dies has the last rank end.
func dies(g *peer.Group) error {
	if g.SetTimeout(3 * time.Second); isLast(g) {
		time.Sleep(200 * time.Millisecond) // NCCL may still be sending
		return nil
	}
	return refused(peer.AllReduce(g, must(gotile.New[int](g.Device(), 1))), "has died")
}

func freeUnmapsAll(g *peer.Group) error {
	arrays := must(peer.Symmetric[int](g, 1))
	err := errors.Join(gotile.Free(arrays[g.Rank()]), g.Barrier())
	_, unmapped := gotile.ToSlice(arrays[(g.Rank()+1)%g.Size()])
	return errors.Join(err, refused(unmapped, "was freed"))
}

// outlives has the last rank free its array and end, while the others' kernels wait on that array.
func outlives(g *peer.Group) error {
	dev, arrays := g.Device(), must(peer.Symmetric[int](g, 2))
	last := arrays[g.Size()-1]
	if isLast(g) {
		return errors.Join(gotile.Write(last, []int{0, 42}), g.Barrier(), gotile.Free(last))
	}
	err := errors.Join(g.Barrier(), dev.Launch(await{last}), refused(g.Barrier(), "has died"), usable(dev), g.Close())
	seen, errRead := gotile.ToSlice(last)
	if !slices.Equal(seen, []int{0, 42}) {
		return errors.Join(err, fmt.Errorf("the dead rank's array holds %v: %v", seen, errRead))
	}
	return errors.Join(err, dev.Run(greet{Peers: []tile.Array[int]{last}, Rank: 1, Value: 42}))
}

func TestMain(m *testing.M) {
	role, ok := roles[ranktest.Role()]
	if !ok {
		os.Exit(m.Run())
	}
	g, err := role.join(must(gotile.Default()))
	if want := os.Getenv("REFUSAL"); want != "" {
		err = refused(err, want)
	} else if err == nil {
		if err = role.play(g); !isLast(g) {
			err = errors.Join(err, g.Close(), g.Device().Close())
		}
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func TestProcesses(t *testing.T) {
	for _, name := range gotiletest.Devices() {
		sizes := []int{2, 4}
		if strings.HasPrefix(name, "sim") {
			sizes = []int{2}
		}
		for _, role := range []string{"mapped", "relayed", "killed"} {
			for _, size := range sizes {
				t.Run(fmt.Sprint(name, "/", role, "/", size), func(t *testing.T) { ranktest.Job{Role: role, Device: name, Size: size}.Spawn(t) })
			}
		}
	}
}

func TestMachines(t *testing.T) {
	gpu := ranktest.GPU(t)
	if err := cuda.LoadNCCL(); err != nil {
		t.Skip(err)
	}
	jobs := make(chan struct{}, 4) // each rank has a context, and a GPU has room for few, counting those of other tests
	for _, c := range []struct {
		role     string
		size     int
		blocking string
	}{{"network", 2, ""}, {"network", 4, ""}, {"late", 2, ""}, {"disagree", 2, ""}, {"stood-up", 2, ""}, {"network", 2, "1"}, {"late", 2, "1"}, {"absent", 2, "1"}} {
		t.Run(fmt.Sprint(c.role, "/", c.size, "/blocking=", c.blocking), func(t *testing.T) {
			t.Parallel()
			jobs <- struct{}{}
			defer func() { <-jobs }()
			env := []string{"GOTILE_PEER_SECRET=ours", "NCCL_COMM_BLOCKING=" + c.blocking}
			ranktest.Job{Role: c.role, Device: gpu, Size: c.size, Apart: true, Env: env}.Spawn(t)
		})
	}
}

func TestMachinesAreRefused(t *testing.T) {
	for _, env := range [][]string{{"REFUSAL=set GOTILE_PEER_SECRET"}, {"REFUSAL=need cuda devices", "SLURM_JOB_ID=9"}} {
		ranktest.Job{Role: "sum", Device: "cpu", Size: 2, Apart: true, Env: env}.Spawn(t)
	}
}

func TestTorchrun(t *testing.T) {
	got := ranktest.Job{Role: "sum", Device: gotiletest.Devices()[0], Size: 3}.Torchrun(t)
	if want := []string{"rank 0 of 3 has [6]", "rank 1 of 3 has [6]", "rank 2 of 3 has [6]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJoinReadsTheEnvironment(t *testing.T) {
	cpu := gotiletest.Open(t, "cpu")
	for settings, want := range map[string]string{
		"":                                   "WORLD_SIZE is not set",
		"WORLD_SIZE=0":                       `WORLD_SIZE is "0"`,
		"WORLD_SIZE=2 RANK=2":                "from 0 to 1",
		"SLURM_NTASKS=2 SLURM_PROCID=one":    `SLURM_PROCID is "one"`,
		"WORLD_SIZE=2 RANK=0":                "MASTER_PORT is not set",
		"WORLD_SIZE=2 RANK=0 MASTER_PORT=80": "MASTER_ADDR is not set",
		"GOTILE_PEER_TIMEOUT=5":              "such as 90s",
		"SLURM_NTASKS=1 SLURM_PROCID=0":      "",

		"WORLD_SIZE=2 RANK=0 MASTER_PORT=80 MASTER_ADDR=node0.invalid LOCAL_WORLD_SIZE=1": "set GOTILE_PEER_SECRET",
	} {
		for _, name := range strings.Fields("WORLD_SIZE RANK SLURM_NTASKS SLURM_PROCID MASTER_ADDR MASTER_PORT GOTILE_PEER_TIMEOUT GOTILE_PEER_SECRET TORCHELASTIC_RUN_ID SLURM_JOB_ID") {
			t.Setenv(name, "")
		}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		g, err := peer.Join(cpu)
		if want != "" {
			err = refused(err, want)
		} else if err == nil {
			err = errors.Join(symmetric(g), g.Close())
		}
		if err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
}
