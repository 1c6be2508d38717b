package python

// #include <stdint.h>
// #include <stdlib.h>
import "C"

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"unsafe"
)

//export gotile_launch
func gotile_launch(words *C.int64_t, count C.int) *C.char {
	return report(func() error { return launch(unsafe.Slice((*int64)(unsafe.Pointer(words)), count)) })
}

//export gotile_synchronize
func gotile_synchronize() *C.char { return report(synchronize) }

//export gotile_free
func gotile_free(report *C.char) { C.free(unsafe.Pointer(report)) }

// report returns nil, or the exception for f's error as JSON. A panic would end the interpreter.
func report(f func() error) (text *C.char) {
	var err error
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("gotile: internal error, please report it: %v\n%s", r, debug.Stack())
		}
		if err != nil {
			encoded, _ := json.Marshal(exceptionOf(err))
			text = C.CString(string(encoded))
		}
	}()
	err = f()
	return nil
}
