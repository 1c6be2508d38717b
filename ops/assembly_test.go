package ops_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

var drawnCalls = flag.Int("calls", 24, "how many drawn calls to assemble")

// assembler is a queue that assembles kernels for its device, in place of running them.
type assembler struct {
	gotile.Queue
	t *testing.T
}

// C75xx notes say that ptxas has serialised wgmma, or has had to mend its fences.
var serialisesOrSpills = regexp.MustCompile(`C75\d\d|[1-9]\d* bytes spill`)

func (a assembler) Launch(k tile.Kernel) error {
	target := a.Device().Info().Target
	p, err := gotile.Compile(k, target)
	if err != nil {
		return err
	}
	file := filepath.Join(a.t.TempDir(), "kernel.ptx")
	if err := os.WriteFile(file, []byte(p.PTX()), 0o600); err != nil {
		return err
	}
	log, err := exec.Command("ptxas", "-v", "--gpu-name", target, "--output-file", os.DevNull, file).CombinedOutput()
	if err != nil || serialisesOrSpills.Match(log) {
		a.t.Errorf("%T: %v\n%s", k, err, log)
	}
	return nil
}

// eachProduct launches every tiling, since a simulator has too few multiprocessors to choose most of them.
func eachProduct[T tile.Number](b storage) call {
	return call{fmt.Sprint("each product of ", nameOf[T](), " ", b), func(t testing.TB, q gotile.Queue) (err error) {
		const n = 1024
		for _, k := range ops.EachMatMul(q, stored[tile.BF16](t, q, byRows, n, n), stored[T](t, q, byRows, n, n), stored[T](t, q, b, n, n)) {
			err = errors.Join(err, q.Launch(k))
		}
		return err
	}}
}

func usualCalls() []call {
	product := callProduct[tile.BF16, tile.BF16]
	calls := []call{
		product(products{nil, 2048, 2048, 2048, false, byRows, byRows, byColumns}),
		product(products{nil, 16, 2048, 2048, false, byRows, byRows, byRows}),
		product(products{nil, 2048, 2048, 2048, true, byRows, byRows, byColumns}),
	}
	calls = append(calls, eachProduct[tile.BF16](byColumns), eachProduct[tile.E4M3](byColumns))
	calls = append(calls, quantizedCalls()...)
	for _, d := range []int{64, 96, 128, 192, 256} {
		for _, causal := range []bool{false, true} {
			calls = append(calls, callAttention[tile.BF16](heads{2048, 2048, d, d, ops.AttentionOptions{Causal: causal}, byRows, byRows, byRows, byRows}))
		}
	}
	for _, width := range []int{1024, 4096, 5120, 32768, 50257, 131072, 151936} {
		for _, op := range []string{"Softmax", "RMSNorm", "LayerNorm"} {
			calls = append(calls, callRows[tile.BF16](op, byRows, width))
		}
	}
	return calls
}

func TestKernelsNeitherSpillNorSerialise(t *testing.T) {
	toolstest.Need(t, "ptxas")
	calls := usualCalls()
	for seed := range *drawnCalls {
		calls = append(calls, drawCall(rand.New(rand.NewPCG(uint64(seed), 2))))
	}
	for _, c := range calls {
		assemble(t, c, append(toolstest.Share(c.name, 8), "sim", "sim:sm_80"))
	}
	for _, c := range modelCalls() { // they take long
		assemble(t, c, nil)
	}
}

// assemble makes a call for some devices, or else for all of $GOTILE_TARGETS.
func assemble(t *testing.T, c call, devices []string) {
	if os.Getenv("GOTILE_TARGETS") != "" {
		devices = slices.DeleteFunc(gotiletest.Devices(), func(name string) bool { return name == "cpu" })
	}
	for _, name := range devices {
		t.Run(name+"/"+c.name, func(t *testing.T) {
			if err := c.run(t, assembler{gotiletest.Open(t, name), t}); err != nil {
				t.Error(err)
			}
		})
	}
}
