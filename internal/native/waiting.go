package native

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
)

// A block that waits for another must give up when that one faults. It waits by
// calling atomics, which are not told their launch. So, only while some launch is
// failing, they find out whether it is theirs from the goroutine that they run on.
var (
	failing      sync.Map // of *launch
	failingCount atomic.Int32
)

func (l *launch) startFailing() {
	failing.Store(l, nil)
	failingCount.Add(1)
}

func (l *launch) finishFailing() {
	failingCount.Add(-1)
	failing.Delete(l)
}

// Poll leaves the calling block if its launch has faulted.
func Poll() {
	if failingCount.Load() == 0 {
		return
	}
	// The trace names the goroutine and its creator, which for a thread is the worker.
	for _, after := range bytes.Split(debug.Stack(), []byte(goroutineWord))[1:] {
		id := leadingNumber(after)
		for key := range failing.Range {
			workers := key.(*launch).workers
			for w := range workers {
				if id != 0 && workers[w].Load() == id {
					panic(abandoned{})
				}
			}
		}
	}
}

const goroutineWord = "goroutine "

func goroutineID() uint64 {
	var trace [40]byte
	return leadingNumber(trace[len(goroutineWord):runtime.Stack(trace[:], false)])
}

func leadingNumber(text []byte) uint64 {
	digits := len(text) - len(bytes.TrimLeft(text, "0123456789"))
	n, _ := strconv.ParseUint(string(text[:digits]), 10, 64) // 0 if there is none
	return n
}
