package sim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/device/host"
	"github.com/gotile/gotile/internal/toolstest"
)

// A probe is hand-written PTX, which the compiler's reading of the hardware has no part in.
// Its body starts with the thread's index in %t, its lane in %lane, the CTA's index in %cta,
// the addresses %in, %out, %sm, %map0 and %map1, and %mine at %out + 4·%t.
type probe struct {
	body                   string
	target                 string // sm_90a by default
	threads, ctas, cluster int    // 32, 1 and none by default
	shared                 int
	in                     []byte
	outBytes               int
	inputMaps, outputMaps  []device.TensorMap // whose addresses are offsets
}

var versions = map[string]string{"sm_89": "8.4", "sm_100a": "8.8", "sm_120a": "8.8"}

func (p probe) program() *abi.Program {
	recipe := abi.Recipe{Entry: "probe", Target: cmp.Or(p.target, "sm_90a"), Threads: cmp.Or(p.threads, 32), SharedBytes: p.shared, ClusterCTAs: p.cluster}
	var directives string
	if p.cluster > 0 {
		directives = fmt.Sprintf(".explicitcluster .reqnctapercluster %d, 1, 1", p.cluster)
	}
	return &abi.Program{Recipe: recipe, PTX: fmt.Sprintf(`.version %s
.target %s
.address_size 64
.file 1 "probe.go"
.extern .shared .align 1024 .b8 sm[];
.visible .entry probe(.param .u64 in, .param .u64 out, .param .align 64 .b8 map0[128], .param .align 64 .b8 map1[128])
.reqntid %d, 1, 1 %s
{
	.reg .b8 %%b<8>; .reg .b16 %%h<8>; .reg .b32 %%r<160>, %%t, %%lane, %%cta, %%sm;
	.reg .b64 %%d<8>, %%in, %%out, %%mine, %%map0, %%map1; .reg .pred %%p<8>;
	.loc 1 1 0
	mov.u32 %%t, %%tid.x; mov.u32 %%lane, %%laneid; mov.u32 %%cta, %%ctaid.x; mov.u32 %%sm, sm;
	ld.param.u64 %%in, [in]; ld.param.u64 %%out, [out]; mad.wide.u32 %%mine, %%t, 4, %%out;
	mov.u64 %%map0, map0; cvta.param.u64 %%map0, %%map0; mov.u64 %%map1, map1; cvta.param.u64 %%map1, %%map1;
%s
	ret;
}
`, cmp.Or(versions[recipe.Target], "8.3"), recipe.Target, recipe.Threads, directives, p.body)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (p probe) runOn(d device.Device) ([]byte, error) {
	module, err := d.Load(p.program())
	if err != nil {
		return nil, err
	}
	s := must(d.NewStream())
	defer s.Close()
	in, out := must(s.Alloc(max(len(p.in), 1), true)), must(s.Alloc(max(p.outBytes, 1), true))
	defer s.Free(in)
	defer s.Free(out)
	params := [][]byte{bytesOf([]uint64{in.Address}), bytesOf([]uint64{out.Address}), make([]byte, 128), make([]byte, 128)}
	maps := params[2:]
	for base, list := range [][]device.TensorMap{p.inputMaps, p.outputMaps} {
		for _, m := range list {
			m.Address += []uint64{in.Address, out.Address}[base]
			if err := d.EncodeTensorMap(maps[0], &m); err != nil {
				return nil, err
			}
			maps = maps[1:]
		}
	}
	result := make([]byte, out.Bytes)
	err = errors.Join(s.Wait(), d.Copy(&device.Copy{Host: append(p.in, 0)[:in.Bytes], Device: in}),
		s.Do(&device.Launch{Module: module, CTAs: cmp.Or(p.ctas, 1), Params: params}), s.Wait(), s.Failure(),
		d.Copy(&device.Copy{Host: result, Device: out, ToHost: true}))
	return result[:p.outBytes], err
}

func (p probe) simulate() ([]byte, error) {
	d := host.Simulated(must(New(p.program().Target)))
	defer d.Close()
	return p.runOn(d)
}

// onGPU reports false where there is no GPU that can run the probe.
func (p probe) onGPU(t *testing.T) ([]byte, bool) {
	t.Helper()
	card, err := cuda.Identify(0)
	if errors.Is(err, device.ErrAbsent) {
		return nil, false
	} else if err != nil {
		t.Fatal(err)
	}
	gpu, err := cuda.Open(card, cmp.Or(map[int]string{90: "sm_90a"}[card.Capability], "sm_80"))
	if err != nil {
		t.Fatal(err)
	}
	defer gpu.Close()
	if !machineFor(gpu.Info().Target).runs(machineFor(p.program().Target)) {
		return nil, false
	}
	got, err := p.runOn(gpu)
	if err != nil {
		t.Fatal(err)
	}
	return got, true
}

// expect holds sim, and the GPU if there is one, to the same result.
func expect[T comparable](t *testing.T, p probe, want []T) {
	t.Helper()
	p.outBytes = len(bytesOf(want))
	check := func(name string, got []byte) {
		t.Helper()
		for i, x := range elements[T](got) {
			if x != want[i] {
				t.Errorf("%s: element %d is %v, want %v", name, i, x, want[i])
				return
			}
		}
	}
	got, err := p.simulate()
	if err != nil {
		t.Fatal(err)
	}
	check("sim", got)
	if got, ok := p.onGPU(t); ok {
		check("cuda", got)
	}
}

func assemble(t *testing.T, p *abi.Program) (log string, ok bool) {
	toolstest.Need(t, "ptxas")
	file := filepath.Join(t.TempDir(), "probe.ptx")
	toolstest.Write(t, file, p.PTX)
	out, err := exec.Command("ptxas", "-O0", "-arch", p.Target, "-o", file+".cubin", file).CombinedOutput()
	return string(out), err == nil
}

func elements[T any](data []byte) []T {
	var zero T
	result := make([]T, len(data)/int(unsafe.Sizeof(zero)))
	copy(bytesOf(result), data)
	return result
}

func table[T any](n int, f func(i int) T) []T {
	result := make([]T, n)
	for i := range result {
		result[i] = f(i)
	}
	return result
}

// registers lists n registers from %r<from> on, in braces.
func registers(from, n int) string {
	return "{" + strings.Join(table(n, func(i int) string { return fmt.Sprint("%r", from+i) }), ", ") + "}"
}

// wait is a loop until the phase of the given parity is complete.
func wait(barrier string, parity any) string {
	return fmt.Sprintf("{ again: mbarrier.test_wait.parity.shared.b64 %%p7, [%s], %v; @!%%p7 bra again; }\n", barrier, parity)
}

// with returns the probe with a piece of its body replaced.
func (p probe) with(old, new string) probe {
	if !strings.Contains(p.body, old) {
		panic("the probe has no " + old)
	}
	p.body, p.in = strings.Replace(p.body, old, new, 1), bytes.Clone(p.in)
	return p
}
