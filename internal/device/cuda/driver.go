package cuda

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/gotile/gotile/internal/device"
)

// function is an entry of the driver, under its exported name.
type function struct {
	name    string
	address uintptr
}

var functions []*function

func need(name string) *function {
	functions = append(functions, &function{name: name})
	return functions[len(functions)-1]
}

var (
	cuInit                   = need("cuInit")
	cuGetErrorName           = need("cuGetErrorName")
	cuGetErrorString         = need("cuGetErrorString")
	cuDeviceGetCount         = need("cuDeviceGetCount")
	cuDeviceGet              = need("cuDeviceGet")
	cuDeviceGetName          = need("cuDeviceGetName")
	cuDeviceGetAttribute     = need("cuDeviceGetAttribute")
	cuDeviceTotalMem         = need("cuDeviceTotalMem_v2")
	cuDevicePrimaryCtxRetain = need("cuDevicePrimaryCtxRetain")
	cuCtxGetCurrent          = need("cuCtxGetCurrent")
	cuCtxSetCurrent          = need("cuCtxSetCurrent")
	cuCtxCreate              = need("cuCtxCreate_v2")
	cuCtxDestroy             = need("cuCtxDestroy_v2")
	cuCtxPopCurrent          = need("cuCtxPopCurrent_v2")
	cuCtxGetDevice           = need("cuCtxGetDevice")
	cuCtxGetLimit            = need("cuCtxGetLimit")
	cuCtxSetLimit            = need("cuCtxSetLimit")
	cuCtxSynchronize         = need("cuCtxSynchronize")
	cuCtxEnablePeerAccess    = need("cuCtxEnablePeerAccess")

	cuModuleLoadDataEx           = need("cuModuleLoadDataEx")
	cuModuleGetFunction          = need("cuModuleGetFunction")
	cuModuleUnload               = need("cuModuleUnload")
	cuFuncGetAttribute           = need("cuFuncGetAttribute")
	cuFuncSetAttribute           = need("cuFuncSetAttribute")
	cuOccupancyMaxActiveBlocks   = need("cuOccupancyMaxActiveBlocksPerMultiprocessor")
	cuOccupancyMaxActiveClusters = need("cuOccupancyMaxActiveClusters")
	cuLaunchKernel               = need("cuLaunchKernel")
	cuLaunchKernelEx             = need("cuLaunchKernelEx")
	cuTensorMapEncodeTiled       = need("cuTensorMapEncodeTiled")

	cuMemPoolCreate         = need("cuMemPoolCreate")
	cuMemPoolSetAttribute   = need("cuMemPoolSetAttribute")
	cuMemPoolTrimTo         = need("cuMemPoolTrimTo")
	cuMemAllocFromPoolAsync = need("cuMemAllocFromPoolAsync")
	cuMemFreeAsync          = need("cuMemFreeAsync")
	cuMemAlloc              = need("cuMemAlloc_v2")
	cuMemFree               = need("cuMemFree_v2")
	cuMemHostAlloc          = need("cuMemHostAlloc")
	cuMemHostRegister       = need("cuMemHostRegister_v2")
	cuMemHostUnregister     = need("cuMemHostUnregister")
	cuPointerGetAttributes  = need("cuPointerGetAttributes")
	cuPointerGetAttribute   = need("cuPointerGetAttribute")

	cuMemcpyHtoDAsync = need("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync = need("cuMemcpyDtoHAsync_v2")
	cuMemcpyDtoDAsync = need("cuMemcpyDtoDAsync_v2")
	cuMemcpy2DAsync   = need("cuMemcpy2DAsync_v2")
	cuMemsetD8Async   = need("cuMemsetD8Async")

	cuStreamCreate              = need("cuStreamCreate")
	cuStreamCreateWithPriority  = need("cuStreamCreateWithPriority")
	cuStreamGetCtx              = need("cuStreamGetCtx")
	cuStreamDestroy             = need("cuStreamDestroy_v2")
	cuStreamQuery               = need("cuStreamQuery")
	cuStreamSynchronize         = need("cuStreamSynchronize")
	cuStreamWaitEvent           = need("cuStreamWaitEvent")
	cuStreamBeginCapture        = need("cuStreamBeginCapture_v2")
	cuStreamEndCapture          = need("cuStreamEndCapture")
	cuStreamIsCapturing         = need("cuStreamIsCapturing")
	cuExchangeCaptureMode       = need("cuThreadExchangeStreamCaptureMode")
	cuEventCreate               = need("cuEventCreate")
	cuEventDestroy              = need("cuEventDestroy_v2")
	cuEventRecord               = need("cuEventRecord")
	cuEventQuery                = need("cuEventQuery")
	cuEventSynchronize          = need("cuEventSynchronize")
	cuEventElapsedTime          = need("cuEventElapsedTime")
	cuGraphInstantiateWithFlags = need("cuGraphInstantiateWithFlags")
	cuGraphLaunch               = need("cuGraphLaunch")
	cuGraphDestroy              = need("cuGraphDestroy")
	cuGraphExecDestroy          = need("cuGraphExecDestroy")
)

// cuDriverGetVersion is looked up first, since an old driver lacks some of the others.
var cuDriverGetVersion = &function{name: "cuDriverGetVersion"}

// cuStreamGetGreenCtx has no address before CUDA 12.4, which brought green contexts.
var cuStreamGetGreenCtx = &function{name: "cuStreamGetGreenCtx"}

// oldestDriver is the CUDA version that first took the PTX that gotile writes.
const oldestDriver = 12030

// Values of CUresult.
const (
	errOutOfMemory        = 2
	errStubLibrary        = 34
	errNoDevice           = 100
	errNotReady           = 600
	errPeerAlreadyEnabled = 704
)

// loadDriver returns the number of GPUs.
var loadDriver = sync.OnceValues(func() (int, error) {
	lib, err := openLibrary("libcuda.so.1")
	if errors.Is(err, os.ErrNotExist) {
		return 0, fmt.Errorf("%w: there is no driver (%v)", device.ErrAbsent, err)
	} else if err != nil {
		return 0, brokenDriver(err)
	}
	if cuDriverGetVersion.address, err = lib.symbol(cuDriverGetVersion.name); err != nil {
		return 0, brokenDriver(err)
	}
	var version, count int32
	// Until the other functions are found, a driverError cannot be worded.
	if failure, ok := cuDriverGetVersion.call(uintptr(unsafe.Pointer(&version))).(*driverError); ok && failure.code == errStubLibrary {
		return 0, errStub
	} else if ok || version == 0 {
		return 0, brokenDriver(errors.New("libcuda.so.1 does not give its version"))
	} else if version < oldestDriver {
		return 0, brokenDriver(fmt.Errorf("it is for CUDA %s, and gotile needs %s or later", Release(int(version)), Release(oldestDriver)))
	}
	for _, f := range functions {
		if f.address, err = lib.symbol(f.name); err != nil {
			return 0, brokenDriver(err)
		}
	}
	cuStreamGetGreenCtx.address, _ = lib.symbol(cuStreamGetGreenCtx.name)
	if err = cuInit.call(0); err == nil {
		err = cuDeviceGetCount.call(uintptr(unsafe.Pointer(&count)))
	}
	if isCode(err, errNoDevice) || err == nil && count == 0 {
		return 0, fmt.Errorf("%w: the driver sees none", device.ErrAbsent)
	} else if isCode(err, errStubLibrary) {
		return 0, errStub
	} else if err != nil {
		return 0, brokenDriver(err)
	}
	return int(count), nil
})

var errStub = errors.New("libcuda.so.1 is the CUDA toolkit's stub, which serves only to link: take its folder (stubs) out of LD_LIBRARY_PATH, or set GOTILE_DEVICE=cpu")

func brokenDriver(err error) error {
	return fmt.Errorf("the NVIDIA driver is not usable: %w; update or repair it, or set GOTILE_DEVICE=cpu", err)
}

//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	result, _, _ := purego.SyscallN(f.address, args...)
	if code := uint32(result); code != 0 {
		return &driverError{f.name, code}
	}
	return nil
}

type driverError struct {
	function string
	code     uint32
}

func (e *driverError) Error() string {
	var name, meaning *byte
	purego.SyscallN(cuGetErrorName.address, uintptr(e.code), uintptr(unsafe.Pointer(&name)))
	purego.SyscallN(cuGetErrorString.address, uintptr(e.code), uintptr(unsafe.Pointer(&meaning)))
	return fmt.Sprintf("%s: %s (%s, %d)", e.function, goString(meaning), goString(name), e.code)
}

func (e *driverError) Is(target error) bool {
	return target == device.ErrOutOfMemory && e.code == errOutOfMemory
}

func isCode(err error, code uint32) bool {
	e, ok := errors.AsType[*driverError](err)
	return ok && e.code == code
}

// goString copies a C string.
func goString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
