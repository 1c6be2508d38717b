package peer

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/gotile/gotile"
)

// Run calls f as each rank that this process has, and returns their errors. If a launcher has set RANK or SLURM_PROCID,
// that is one, by [Join] on the default device. Otherwise it opens each of the named devices for a goroutine, as in
// Run(f, "sim", "sim"), and closes them at the end. A rank's group is closed when its f returns.
func Run(f func(g *Group) error, devices ...string) (err error) {
	if launched() {
		d, err := gotile.Default()
		if err != nil {
			return err
		}
		g, err := Join(d)
		if err != nil {
			return err
		}
		return g.play(f)
	}
	opened := make([]*gotile.Device, len(devices))
	for rank, name := range devices {
		if opened[rank], err = gotile.Open(name); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, opened[rank].Close()) }()
	}
	groups, err := Local(opened...)
	errs := make([]error, len(groups))
	var all sync.WaitGroup
	for rank, g := range groups {
		all.Go(func() { errs[rank] = g.play(f) })
	}
	all.Wait()
	return errors.Join(append(errs, err)...)
}

func launched() bool { return os.Getenv("RANK") != "" || os.Getenv("SLURM_PROCID") != "" }

func (g *Group) play(f func(g *Group) error) error {
	defer g.Close()
	if err := f(g); err != nil {
		return fmt.Errorf("rank %d: %w", g.rank, err)
	}
	return nil
}
