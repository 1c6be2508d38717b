package peer_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/peer"
)

// The tests here run this binary again as each rank, with a role.
const roleVariable = "PEER_TEST_ROLE"

var roles = map[string]func(g *peer.Group) error{
	"machine": func(g *peer.Group) error { return errors.Join(mistakes(g), symmetric(g), collectives(g), dies(g)) },
	"network": func(g *peer.Group) error {
		_, err := peer.Symmetric[int](g, 1)
		return errors.Join(refused(err, "several machines"), mistakes(g), collectives(g), dies(g))
	},
}

// dies has the last rank end with no Close.
func dies(g *peer.Group) error {
	if g.Rank() == g.Size()-1 {
		return nil
	}
	return refused(peer.AllReduce(g, must(gotile.New[int](g.Device(), 1))), "has died")
}

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	g, err := peer.Join(must(gotile.Open("cuda")))
	if err == nil {
		if err = role(g); g.Rank() < g.Size()-1 {
			err = errors.Join(err, g.Close(), g.Device().Close())
		}
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func TestProcesses(t *testing.T) {
	if !slices.ContainsFunc(gotiletest.Devices(), func(name string) bool { return strings.HasPrefix(name, "cuda") }) {
		t.Skip("needs a GPU")
	}
	for _, role := range []string{"machine", "network"} {
		for _, size := range []int{2, 4} {
			t.Run(fmt.Sprint(role, "/", size), func(t *testing.T) {
				if role == "network" && cuda.LoadNCCL() != nil {
					t.Skip(cuda.LoadNCCL())
				}
				runRanks(t, role, size)
			})
		}
	}
}

func runRanks(t *testing.T, role string, size int) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var all sync.WaitGroup
	for rank := range size {
		cmd := exec.CommandContext(ctx, must(os.Executable()))
		cmd.Env = append(os.Environ(), roleVariable+"="+role, "GOTILE_PEER_TIMEOUT=20s", "MASTER_ADDR=127.0.0.1",
			fmt.Sprint("MASTER_PORT=", port-1), fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", size))
		if role == "network" { // each rank passes for a machine, and all traffic stays on loopback
			cmd.Env = append(cmd.Env, fmt.Sprint("NCCL_HOSTID=machine", rank), "NCCL_SOCKET_IFNAME=lo", "NCCL_NET=Socket", "NCCL_RAS_ENABLE=0", "NCCL_DEBUG=WARN")
		}
		all.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("rank %d: %v\n%.3000s", rank, err, out)
			}
		})
	}
	all.Wait()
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

		"WORLD_SIZE=2 RANK=0 MASTER_PORT=80 MASTER_ADDR=127.0.0.1": "use Local",
	} {
		for _, name := range strings.Fields("WORLD_SIZE RANK SLURM_NTASKS SLURM_PROCID MASTER_ADDR MASTER_PORT GOTILE_PEER_TIMEOUT") {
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
