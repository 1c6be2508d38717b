// Package ranktest runs a test binary again as the ranks of a group, on loopback.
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
)

const roleVariable = "GOTILE_TEST_ROLE"

// Role is what Spawn started this process for, or empty. TestMain asks.
func Role() string { return os.Getenv(roleVariable) }

// Spawn runs size processes that share one GPU, and returns what each printed.
// With apart, each passes for a machine of its own. It skips the test where there is no GPU.
func Spawn(t *testing.T, role string, size int, apart bool) []string {
	t.Helper()
	devices := gotiletest.Devices()
	gpu := slices.IndexFunc(devices, func(name string) bool { return strings.HasPrefix(name, "cuda") })
	if gpu < 0 {
		t.Skip("needs a GPU")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	outputs := make([]string, size)
	var all sync.WaitGroup
	for rank := range size {
		cmd := exec.CommandContext(ctx, self)
		cmd.Env = append(os.Environ(), roleVariable+"="+role, "GOTILE_DEVICE="+devices[gpu], "GOTILE_PEER_TIMEOUT=20s",
			"MASTER_ADDR=127.0.0.1", fmt.Sprint("MASTER_PORT=", port-1), fmt.Sprint("RANK=", rank), fmt.Sprint("WORLD_SIZE=", size))
		if apart {
			cmd.Env = append(cmd.Env, fmt.Sprint("NCCL_HOSTID=machine", rank), "NCCL_SOCKET_IFNAME=lo", "NCCL_NET=Socket", "NCCL_RAS_ENABLE=0", "NCCL_DEBUG=WARN")
		}
		all.Go(func() {
			out, err := cmd.CombinedOutput()
			if outputs[rank] = string(out); err != nil {
				t.Errorf("rank %d: %v\n%.3000s", rank, err, out)
			}
		})
	}
	all.Wait()
	return outputs
}
