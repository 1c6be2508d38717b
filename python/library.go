package python

// #include <stdint.h>
// #include <stdlib.h>
import "C"

import (
	"encoding/json"
	"unsafe"
)

// pending is the answer for a job that goes on.
const pending = -1

//export gotile_launch
func gotile_launch(words *C.int64_t, count C.int) C.int64_t {
	return answer(func() outcome { return launch(unsafe.Slice((*int64)(unsafe.Pointer(words)), count)) })
}

//export gotile_synchronize
func gotile_synchronize(ticket C.int64_t) C.int64_t {
	return answer(func() outcome { return startJob(int64(ticket), synchronize) })
}

//export gotile_wait
func gotile_wait(ticket C.int64_t) C.int64_t {
	return answer(func() outcome { return awaitJob(int64(ticket)) })
}

//export gotile_cancel
func gotile_cancel(ticket C.int64_t) (finished bool) { return cancelJob(int64(ticket)) }

//export gotile_interrupt
func gotile_interrupt(raises bool) { interrupt(raises) }

//export gotile_finished_ticket
func gotile_finished_ticket() C.int64_t { return C.int64_t(finishedTicket()) }

//export gotile_set_allocator
func gotile_set_allocator(f unsafe.Pointer) { setAllocator(f) }

//export gotile_free
func gotile_free(report *C.char) { C.free(unsafe.Pointer(report)) }

//export gotile_fail_at_exit
func gotile_fail_at_exit() { failAtExit() }

// answer returns pending; or the bits of the written tensors; or else the negated address of a report, as JSON.
func answer(f func() outcome) C.int64_t {
	o := surviving(f)
	if o.pending {
		return pending
	} else if o.err == nil && o.writtenList == nil {
		return C.int64_t(o.writtenBits)
	}
	encoded, _ := json.Marshal(report{exceptionOf(o.err), o.writtenBits, o.writtenList, o.unfinished()})
	return -C.int64_t(uintptr(unsafe.Pointer(C.CString(string(encoded)))))
}
