//go:build !race

package native

const minWorkers = 1
