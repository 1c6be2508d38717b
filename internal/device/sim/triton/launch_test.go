package triton

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/device/sim"
	"github.com/gotile/gotile/internal/toolstest"
)

// compiler is a running testdata/compile.py.
type compiler struct {
	requests io.Writer
	replies  *json.Decoder
}

func startCompiler(t *testing.T) *compiler {
	toolstest.NeedPython(t, "triton")
	const version = "3.9." // which instructions it chooses, and Gluon's library, change with each
	if have := (toolstest.Shell{}).Run(t, "python3", "-c", "import importlib.metadata as m; print(m.version('triton'))"); !strings.HasPrefix(have, version) {
		t.Skipf("needs Triton %sx, not %s", version, have)
	}
	cmd := exec.Command("python3", "-B", "testdata/compile.py")
	cmd.Env = append(cmd.Environ(), "TRITON_CACHE_DIR="+t.TempDir(), "TRITON_DEFAULT_FP_FUSION=1")
	cmd.Stderr = t.Output()
	requests, replies := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		requests.Close()
		cmd.Wait()
	})
	return &compiler{requests, json.NewDecoder(replies)}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// settings are a kernel's constants, and options for Triton.
type settings map[string]any

// argument is a matrix, passed by its address or as a tensor descriptor.
type argument struct {
	*matrix
	tile   [2]int // of a descriptor
	layout string // of a descriptor in Gluon
}

func (a argument) signature() string {
	if a.tile[0] == 0 {
		return "*" + a.typ.triton
	}
	return fmt.Sprintf("tensordesc<%s[%d,%d]%s>", a.typ.triton, a.tile[0], a.tile[1], a.layout)
}

// launch is a kernel with all that it needs to run, and what it must leave in its result.
type launch struct {
	kernel   string
	settings settings
	blocks   int
	args     []argument

	result    *matrix
	want      []float64
	tolerance float64
}

// compiled is a reply of compile.py.
type compiled struct {
	Error, PTX          string
	Warps, CTAs, Shared int
	Maps                []struct {
		Swizzle int
		Box     [2]uint32 `json:"block_size"`
	}
}

func (c *compiler) compile(t *testing.T, sm int, l *launch) (code compiled) {
	var types []string
	for _, a := range l.args {
		types = append(types, a.signature())
	}
	must(fmt.Fprintf(c.requests, "%s\n", must(json.Marshal(map[string]any{"name": l.kernel, "arch": sm, "types": types, "settings": l.settings}))))
	if err := c.replies.Decode(&code); err != nil || code.Error != "" {
		t.Fatal("Triton has failed:", err, code.Error)
	}
	return code
}

var (
	targetLine = regexp.MustCompile(`(?m)^\.target (\w+)`)
	signal     = regexp.MustCompile(`(@\S+ )?\b(bar\.sync|barrier\.sync|barrier\.cluster\.arrive|mbarrier\.arrive)`)
	wait       = regexp.MustCompile(`(\bbar\.sync|\bbarrier\.sync|barrier\.cluster\.wait|@!complete bra).*;`)
	relinquish = regexp.MustCompile(`.*relinquish_alloc_permit`)
)

// withFences adds the fences that sim asks for, as PTX does, and that Triton's tcgen05 code does without:
// those of tcgen05 around each barrier, and a proxy fence once all have read the address of the
// tensor memory, whose place in shared memory TMA later overwrites.
func withFences(ptx string) string {
	if !strings.Contains(ptx, "tcgen05") {
		return ptx
	}
	ptx = signal.ReplaceAllString(ptx, "tcgen05.fence::before_thread_sync; $0")
	ptx = wait.ReplaceAllString(ptx, "$0 tcgen05.fence::after_thread_sync;")
	return relinquish.ReplaceAllString(ptx, "fence.proxy.async.shared::cta; $0")
}

// run passes the arguments as Triton's own launcher does.
func (l *launch) run(code compiled) error {
	target := targetLine.FindStringSubmatch(code.PTX)[1]
	gpu := must(sim.New(target))
	module, err := gpu.Load(&abi.Program{
		PTX:    withFences(code.PTX),
		Recipe: abi.Recipe{Entry: l.kernel, Target: target, Threads: 32 * code.Warps, SharedBytes: code.Shared, ClusterCTAs: code.CTAs},
	})
	if err != nil {
		return err
	}
	var params [][]byte
	pass := func(values ...any) {
		for _, v := range values {
			params = append(params, must(binary.Append(nil, binary.LittleEndian, v)))
		}
	}
	for _, a := range l.args {
		device.Map(a.data)
		defer device.Unmap(a.data)
		if a.tile[0] == 0 {
			pass(device.AddressOf(a.data))
			continue
		}
		size := max(a.typ.bits/8, 1)
		width := len(a.data) / a.rows / size
		if len(code.Maps) == 0 { // a card without TMA
			pass(device.AddressOf(a.data), int64(a.rows), int64(width), int64(width), int64(1), false, false)
		} else {
			about, encoded := code.Maps[0], make([]byte, device.TensorMapBytes)
			if err := gpu.EncodeTensorMap(encoded, &device.TensorMap{
				Address: device.AddressOf(a.data), ElemSize: size, Rank: 2, Swizzle: []int{0, 32, 64, 128}[about.Swizzle],
				Dims: [5]uint64{uint64(width), uint64(a.rows)}, Strides: [5]uint64{uint64(size), uint64(width * size)}, Box: [5]uint32{about.Box[1], about.Box[0]},
			}); err != nil {
				return err
			}
			pass(encoded)
			code.Maps = code.Maps[1:]
		}
		pass(int32(a.rows), int32(width), int64(width), int64(1))
	}
	pass(uint64(0), uint64(0)) // scratch memory, which these kernels do not use
	return module.(device.HostModule).Run(l.blocks*code.CTAs, params)
}
