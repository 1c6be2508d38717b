package peer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/engine"
	"github.com/gotile/gotile/internal/rendezvous"
)

const (
	defaultTimeout = time.Minute
	maxRanks       = 1 << 14
)

// Join makes this process one rank of a group, and returns when all have joined.
// It reads RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, as torchrun sets them;
// SLURM_PROCID and SLURM_NTASKS stand in for the first two. The ranks meet at rank
// 0, on the port after MASTER_PORT. With more than one rank, d must be a GPU.
func Join(d *gotile.Device) (*Group, error) {
	timeout, err := timeoutFromEnvironment()
	if err != nil {
		return nil, err
	}
	size, err := numberFromEnvironment(1, maxRanks, "WORLD_SIZE", "SLURM_NTASKS")
	if err != nil {
		return nil, err
	}
	rank, err := numberFromEnvironment(0, size-1, "RANK", "SLURM_PROCID")
	if err != nil {
		return nil, err
	}
	if size == 1 {
		groups, err := Local(d)
		if err != nil {
			return nil, err
		}
		return groups[0], nil
	}
	port, err := numberFromEnvironment(1, 65534, "MASTER_PORT")
	host := os.Getenv("MASTER_ADDR")
	switch {
	case err != nil:
		return nil, err
	case host == "":
		return nil, errors.New("peer: MASTER_ADDR is not set: set it to rank 0's machine")
	case d == nil || (*engine.Device)(d).GPU() == nil:
		return nil, errors.New("peer: only cuda devices can be joined across processes: use Local for cpu and sim")
	}
	g := &Group{device: d, rank: rank, size: size, timeout: timeout}
	if g.member, err = rendezvous.Join(host, strconv.Itoa(port+1), rank, size, timeout); err == nil {
		err = g.abandon(g.connect())
	}
	if err != nil {
		return nil, fmt.Errorf("peer: rank %d cannot join at %s, port %d: %w", rank, host, port+1, err)
	}
	return g, nil
}

func timeoutFromEnvironment() (time.Duration, error) {
	text := os.Getenv("GOTILE_PEER_TIMEOUT")
	if text == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("peer: GOTILE_PEER_TIMEOUT is %q: set it to a time such as 90s or 10m", text)
	}
	return min(timeout, 1<<62), nil // leaves room to add to it
}

// numberFromEnvironment reads the first of the variables that is set.
func numberFromEnvironment(lo, hi int, names ...string) (int, error) {
	for _, name := range names {
		if text := os.Getenv(name); text != "" {
			n, err := strconv.Atoi(text)
			if err != nil || n < lo || n > hi {
				return 0, fmt.Errorf("peer: %s is %q, and must be a number from %d to %d", name, text, lo, hi)
			}
			return n, nil
		}
	}
	return 0, fmt.Errorf("peer: %s is not set: start the ranks with torchrun, or set RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT", names[0])
}

// machine tells machines apart as NCCL does.
func machine() string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(os.Getenv("NCCL_HOSTID"), name+string(boot))
}

// connect hangs up and starts NCCL, if the ranks are on several machines.
// docs/multi-gpu.md says why they do not meet by NCCL's bootstrap in the first place.
func (g *Group) connect() error {
	machines, err := share(g, machine(), g.device.Sync())
	if err != nil || len(slices.Compact(machines)) == 1 {
		return err
	}
	gpu := g.engine().GPU()
	var id cuda.CommID
	if err = cuda.LoadNCCL(); err == nil && g.rank == 0 {
		id, err = gpu.NewCommID()
	}
	ids, err := share(g, id, err)
	if err != nil {
		return err
	}
	g.member.Fail("the first meeting is over")
	comm, err := gpu.NewComm(ids[0], g.rank, g.size, g.device.Handle())
	if err != nil {
		return err
	}
	return g.linkBy(comm)
}
