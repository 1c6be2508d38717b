//go:build unix

package sim

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/gotile/gotile/internal/device"
)

// runAt runs a body with %in and %out at the given memory, which belongs to another library.
func runAt(body string, in, out []byte) error {
	var params [][]byte
	for _, data := range [][]byte{in, out} {
		device.MapForeign(data)
		defer device.UnmapForeign(data)
		params = append(params, bytesOf([]uint64{device.AddressOf(data)}))
	}
	module := must(must(New("sm_90a")).Load(probe{threads: 1, body: body}.program()))
	return module.(device.HostModule).Run(1, append(params, make([]byte, device.TensorMapBytes), make([]byte, device.TensorMapBytes)))
}

func TestOverlappingMemory(t *testing.T) {
	data := device.Aligned(64)
	if err := runAt("ld.global.u32 %r0, [%in]; ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%out];", data[:20], data[16:]); err != nil {
		t.Error(err)
	}
}

func TestReadOnlyMemory(t *testing.T) {
	page := must(syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE))
	defer syscall.Munmap(page)
	for _, write := range []string{"st.global.u32 [%out], 1;", "red.global.add.u32 [%out], 1;"} {
		err := runAt("ld.global.u32 %r0, [%in];"+write, page, page)
		if f, ok := errors.AsType[*Finding](err); !ok || !strings.Contains(f.Detail, "read-only") || f.Instruction != write {
			t.Errorf("%s: got %v", write, err)
		}
	}
}
