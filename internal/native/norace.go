//go:build !race

package native

import "iter"

const minWorkers = 1

func coroutine(body iter.Seq[struct{}]) (resume func() (struct{}, bool), stop func()) {
	return iter.Pull(body)
}
