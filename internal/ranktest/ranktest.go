// Package ranktest runs a test binary again as the ranks of a group, on this machine.
package ranktest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/peer"
)

const roleVariable = "GOTILE_TEST_ROLE"

// Role is what a Job started this process for, or empty. TestMain asks.
func Role() string { return os.Getenv(roleVariable) }

// GPU names a GPU among the devices to test, or skips the test.
func GPU(t *testing.T) string {
	t.Helper()
	devices := gotiletest.Devices()
	gpu := slices.IndexFunc(devices, func(name string) bool { return strings.HasPrefix(name, "cuda") })
	if gpu < 0 {
		t.Skip("needs a GPU")
	}
	return devices[gpu]
}

// Main is the TestMain of an example: it runs the program itself in a process that a Job has started.
func Main(m *testing.M, main func()) {
	if Role() != "" {
		main()
		return
	}
	m.Run()
}

// Example runs a rank that checks its own results: as goroutines on each device, and with a GPU as the processes of Main.
func Example(t *testing.T, rank func(g *peer.Group) error) {
	for _, name := range gotiletest.Devices() {
		t.Run(name, func(t *testing.T) {
			if err := peer.Run(rank, name, name, name); err != nil {
				t.Error(err)
			}
		})
	}
	t.Run("processes", func(t *testing.T) { Job{Role: "main", Device: GPU(t), Size: 2}.Spawn(t) })
}

// A Job is Size processes that each open Device.
type Job struct {
	Role, Device string
	Size         int
	Apart        bool // each passes for a machine of its own
	Env          []string
}

// Spawn starts the ranks by hand, and returns what each printed.
func (j Job) Spawn(t *testing.T) []string {
	t.Helper()
	launcher, err := net.Listen("tcp", "127.0.0.1:0") // keeps other jobs off this MASTER_PORT
	if err != nil {
		t.Fatal(err)
	}
	defer launcher.Close()
	outputs, program := make([]string, j.Size), self(t)
	var all sync.WaitGroup
	for rank := range j.Size {
		env := []string{"MASTER_ADDR=127.0.0.1", fmt.Sprint("MASTER_PORT=", launcher.Addr().(*net.TCPAddr).Port), fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", j.Size)}
		if j.Apart {
			env = append(env, fmt.Sprint("NCCL_HOSTID=machine", rank), "NCCL_SOCKET_IFNAME=lo", "NCCL_NET=Socket", "NCCL_RAS_ENABLE=0", "NCCL_DEBUG=WARN")
		}
		all.Go(func() { outputs[rank] = j.run(t, env, program) })
	}
	all.Wait()
	return outputs
}

// Torchrun has torchrun start the ranks, and returns the lines that they printed, sorted.
func (j Job) Torchrun(t *testing.T) []string {
	t.Helper()
	toolstest.Need(t, "torchrun")
	out := j.run(t, nil, "torchrun", "--standalone", "--no-python", fmt.Sprint("--nproc-per-node=", j.Size), self(t))
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(out), "\n"))
}

func (j Job) run(t *testing.T, env []string, name string, args ...string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // which torchrun passes on
	cmd.Env = slices.Concat(os.Environ(), env, []string{
		roleVariable + "=" + j.Role, "GOTILE_DEVICE=" + j.Device, "GOTILE_PEER_TIMEOUT=30s",
		"GOTILE_PEER_SECRET=", "TORCHELASTIC_RUN_ID=", "SLURM_JOB_ID=",
	}, j.Env)
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("%s %v: %v\n%.3000s\n%.3000s", name, env, err, out, &stderr)
	}
	return string(out)
}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
