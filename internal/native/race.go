//go:build race

package native

import "iter"

// minWorkers gives the first blocks a goroutine each. Nothing then orders them,
// so the race detector finds their races however they happen to be scheduled.
const minWorkers = 256

// coroutine is iter.Pull on a goroutine, because the race detector keeps
// kilobytes for good of each real coroutine that has ended.
func coroutine(body iter.Seq[struct{}]) (resume func() (struct{}, bool), stop func()) {
	goOn, parked := make(chan bool), make(chan bool)
	var ended bool
	var panicked any
	go func() {
		defer func() {
			ended, panicked = true, recover()
			close(parked)
		}()
		if <-goOn {
			body(func(struct{}) bool {
				parked <- true
				return <-goOn
			})
		}
	}()
	switchTo := func(running bool) {
		if !ended {
			goOn <- running
			if !<-parked && panicked != nil {
				panic(panicked)
			}
		}
	}
	resume = func() (struct{}, bool) {
		switchTo(true)
		return struct{}{}, !ended
	}
	return resume, func() {
		for !ended {
			switchTo(false)
		}
	}
}
