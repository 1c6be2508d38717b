package cuda

import (
	"cmp"
	"fmt"
	"sync"
)

// NVML comes with the driver, and also knows the GPUs that CUDA_VISIBLE_DEVICES hides.
var nvml struct {
	start         func() int32
	errorString   func(result int32) string
	driverVersion func(text *byte, room uint32) int32
	byUUID        func(uuid string, card *uintptr) int32
	peerStatus    func(from, to uintptr, capability int32, status *int32) int32
}

var loadNVML = sync.OnceValue(func() error {
	lib, err := openLibrary("libnvidia-ml.so.1")
	if err == nil {
		err = lib.bind(map[string]any{
			"nvmlInit_v2": &nvml.start, "nvmlErrorString": &nvml.errorString, "nvmlSystemGetDriverVersion": &nvml.driverVersion,
			"nvmlDeviceGetHandleByUUID": &nvml.byUUID, "nvmlDeviceGetP2PStatus": &nvml.peerStatus,
		})
	}
	if err != nil {
		return err
	}
	return nvmlError(nvml.start())
})

func nvmlError(result int32) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("NVML: %s", nvml.errorString(result))
}

// hiddenPath is pathTo for any two GPUs of the machine, by their UUIDs.
func hiddenPath(fromUUID, toUUID string) (p path, err error) {
	const read, write, atomics = 0, 1, 3 // nvmlGpuP2PCapsIndex_t
	if err := loadNVML(); err != nil {
		return p, err
	}
	var from, to uintptr
	if err := nvmlError(cmp.Or(nvml.byUUID(fromUUID, &from), nvml.byUUID(toUUID, &to))); err != nil {
		return p, err
	}
	can := func(capability int32) bool {
		const ok = 0
		var status int32
		err = cmp.Or(err, nvmlError(nvml.peerStatus(from, to, capability, &status)))
		return status == ok
	}
	p = path{access: can(read) && can(write), atomics: can(atomics)}
	return p, err
}
