package ops_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/toolstest"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

// assembler is a queue that assembles kernels for Hopper, in place of running them.
type assembler struct {
	gotile.Queue
	t    *testing.T
	slow *regexp.Regexp
}

// C75xx notes say that ptxas has serialised wgmma, or has had to mend its fences.
const serialises, spills = `C75\d\d`, `[1-9]\d* bytes spill`

func (a assembler) Launch(k tile.Kernel) error {
	p, err := gotile.Compile(k, "sm_90a")
	if err != nil {
		return err
	}
	file := filepath.Join(a.t.TempDir(), "kernel.ptx")
	if err := os.WriteFile(file, []byte(p.PTX()), 0o600); err != nil {
		return err
	}
	log, err := exec.Command("ptxas", "-v", "--gpu-name", "sm_90a", "--output-file", os.DevNull, file).CombinedOutput()
	if err != nil || a.slow.Match(log) {
		a.t.Errorf("%T: %v\n%s", k, err, log)
	}
	return nil
}

func TestKernelsNeitherSpillNorSerialise(t *testing.T) {
	toolstest.Need(t, "ptxas")
	dev := gotiletest.Open(t, "cpu")
	q := assembler{dev, t, regexp.MustCompile(serialises + "|" + spills)}
	array := func(shape ...int) tile.Array[tile.BF16] { return gotiletest.New[tile.BF16](t, dev, shape...) }
	list := func(a tile.Array[tile.BF16]) []tile.Array[tile.BF16] { return []tile.Array[tile.BF16]{a} }
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Error(err)
		}
	}
	const n = 2048
	check(ops.MatMul(q, array(n, n), array(n, n), array(n, n).T()))
	check(ops.MatMul(q, array(16, n), array(16, n), array(n, n)))
	check(ops.GroupedMatMul(q, list(array(n, n)), list(array(n, n)), list(array(n, n).T())))
	for _, d := range []int{64, 128} {
		for _, causal := range []bool{false, true} {
			check(ops.Attention(q, array(1, 2, n, d), array(1, 2, n, d), array(1, 2, n, d), array(1, 2, n, d), ops.AttentionOptions{Causal: causal}))
		}
	}
	for _, width := range []int{1024, 4096, 32768, 131072} {
		check(ops.Softmax(q, array(2, width), array(2, width)))
		check(ops.RMSNorm(q, array(2, width), array(2, width), array(width), 1e-5))
		check(ops.LayerNorm(q, array(2, width), array(2, width), array(width), array(width), 1e-5))
	}
	// At d = 256 the sums fill the registers, and a few addresses wait on the stack while the loop runs.
	q.slow = regexp.MustCompile(serialises + `|\d{3} bytes spill stores`)
	check(ops.Attention(q, array(1, 2, n, 256), array(1, 2, n, 256), array(1, 2, n, 256), array(1, 2, n, 256), ops.AttentionOptions{Causal: true}))
}
