package peer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/rendezvous"
)

// Join makes this process one rank of a group, and returns when all have joined.
// It reads RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, as torchrun sets them;
// SLURM_PROCID and SLURM_NTASKS stand in for the first two.
//
// On one machine only the same user's processes join. Ranks on several machines need GPUs and NCCL,
// and prove that they belong to one job: by GOTILE_PEER_SECRET where it is set, else by
// the job id of torchrun or Slurm, which keeps out other jobs but not someone who can guess it.
func Join(d *gotile.Device) (*Group, error) { return join(d, (*engine.Device)(d)) }

func join(d *gotile.Device, e exporter) (*Group, error) {
	meeting, err := rendezvous.FromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("peer: %w", err)
	}
	if meeting.Size == 1 {
		groups, err := Local(d)
		if err != nil {
			return nil, err
		}
		return groups[0], nil
	}
	card, err := e.Card()
	if err != nil {
		return nil, fmt.Errorf("peer: %w", err)
	}
	g := &Group{device: d, rank: meeting.Rank, size: meeting.Size, timeout: meeting.Timeout}
	member, err := meeting.Join()
	if g.member = member; err == nil {
		err = g.abandon(g.connect(meeting, place{machine(), member.Remote}, e, card))
	}
	if err != nil {
		return nil, fmt.Errorf("peer: rank %d cannot join: %w", g.rank, err)
	}
	return g, nil
}

// A place is the same for all the ranks that can hand each other files.
type place struct {
	Machine string
	Remote  bool
}

// machine tells machines apart as NCCL does.
func machine() string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(os.Getenv("NCCL_HOSTID"), name+string(boot))
}

// connect chooses how arrays travel between ranks that have met.
func (g *Group) connect(meeting rendezvous.Meeting, own place, e exporter, card string) error {
	places, err := share(g, own, g.awaitQueue())
	switch {
	case err != nil:
		return err
	case len(slices.Compact(places)) == 1:
		return g.connectWithinMachine(e, card)
	case !meeting.HasCredential():
		return rendezvous.ErrNoCredential
	}
	return g.connectByNCCL()
}

// connectWithinMachine maps memory if every rank can map every other's, and else goes through the host.
func (g *Group) connectWithinMachine(e exporter, card string) error {
	cards, err := share(g, card, nil)
	if err != nil {
		return err
	}
	var obstacle string
	for rank, card := range cards {
		if rank == g.rank {
			continue
		} else if err := e.CanImport(card); err != nil {
			obstacle = cmp.Or(obstacle, between(g.rank, rank, err).Error())
		}
	}
	obstacles, err := share(g, obstacle, nil)
	if err != nil {
		return err
	}
	channels, err := share(g, g.channelsAmong(cards), nil)
	if err != nil {
		return err
	}
	size := geometry{g.size, slices.Min(channels)}
	if obstacle = cmp.Or(obstacles...); obstacle != "" {
		return g.connectByFile(size.overPCIe(), errors.New(obstacle))
	}
	memory := &exportedMemory{Group: g, exporter: e}
	boxes, err := memory.allocate(size.bytes())
	if err != nil {
		return err
	}
	return g.confirm(g.useMemory(memory, size, boxes))
}

// connectByFile puts the mailboxes in a file of rank 0's.
// NCCL would serve too, but it listens on the machine's network, and refuses ranks that share a GPU.
func (g *Group) connectByFile(size geometry, why error) (err error) {
	var file *os.File
	defer func() { file.Close() }()
	if g.rank == 0 {
		file, err = rendezvous.NewFile(g.size * size.bytes())
	}
	if err := g.swapFiles(file, err, func(_ int, f *os.File) error { file = f; return nil }); err != nil {
		return err
	}
	return g.confirm(g.useHost(file, size, why))
}

// connectByNCCL hangs up and starts NCCL. Its own bootstrap, by NCCL_COMM_ID, cannot replace the first meeting:
//
//   - It yields only a whole communicator, and refuses one in which two ranks of a machine share a GPU.
//     So the ranks must know that they are on several machines before they start NCCL, and one machine needs none.
//   - The variable holds for the whole process, so it would redirect the communicators of any other library there.
//   - Its listening thread has no timeout, and ncclCommAbort does not end it. If a rank never joins,
//     the port stays taken, and nothing says which rank it was.
//   - It takes whoever comes. NCCL's id, by contrast, is random, and only ranks that have proved themselves get it.
func (g *Group) connectByNCCL() error {
	gpu := g.engine().GPU()
	var id cuda.CommID
	var err error
	if gpu == nil {
		err = errors.New("ranks on several machines need cuda devices")
	} else if err = cuda.LoadNCCL(); err == nil && g.rank == 0 {
		id, err = gpu.NewCommID()
	}
	ids, err := share(g, id, err)
	if err != nil {
		return err
	}
	g.member.Fail("the first meeting is over")
	return g.linkBy(func() (communicator, error) { return gpu.NewComm(ids[0], g.rank, g.size) })
}
