//go:build race

package native

// minWorkers gives the first blocks a goroutine each. Nothing then orders them,
// so the race detector finds their races however they happen to be scheduled.
const minWorkers = 256
