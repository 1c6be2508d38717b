package ops

import "github.com/gotile/gotile"

// card is what decides the tiles that suit a device.
type card struct {
	multiprocessors int
	// compact is set for sm_80 code. Beside Hopper's, it has under half the shared memory,
	// two thirds of the registers for a thread of a large block, and needs some of those for its factors.
	compact bool
	host    bool // it is the cpu device, and its multiprocessors are cores
}

func cardOf(q gotile.Queue) card {
	info := q.Device().Info()
	return card{max(1, info.Multiprocessors), info.Target == "sm_80", info.Target == ""} // a device that is not open has none, and its Launch says so
}
