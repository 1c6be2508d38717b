// Package device is what the runtime asks of a device: memory, streams that
// carry out commands in order, events between streams, and graphs.
//
// Package cuda implements it with the driver. Package host implements it with
// goroutines, around either the cpu package, which runs a kernel natively, or
// the sim package, a Loader of HostModules.
package device
