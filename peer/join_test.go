package peer_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/internal/device/cuda"
	"github.com/gotile/gotile/internal/ranktest"
	"github.com/gotile/gotile/peer"
)

var roles = map[string]func(g *peer.Group) error{
	"machine": func(g *peer.Group) error { return errors.Join(mistakes(g), symmetric(g), collectives(g), dies(g)) },
	"network": func(g *peer.Group) error {
		_, err := peer.Symmetric[int](g, 1)
		return errors.Join(refused(err, "several machines"), mistakes(g), collectives(g), dies(g))
	},
	"late": func(g *peer.Group) error {
		err := g.Barrier()
		if g.SetTimeout(500 * time.Millisecond); g.Rank() == g.Size()-1 {
			time.Sleep(1500 * time.Millisecond)
			return err
		}
		return errors.Join(err, refused(g.Barrier(), "did not arrive within 500ms"), g.Device().Sync())
	},
}

// dies has the last rank end with no Close.
func dies(g *peer.Group) error {
	if g.SetTimeout(3 * time.Second); g.Rank() == g.Size()-1 {
		time.Sleep(200 * time.Millisecond) // NCCL may still be sending
		return nil
	}
	return refused(peer.AllReduce(g, must(gotile.New[int](g.Device(), 1))), "has died")
}

func TestMain(m *testing.M) {
	role := roles[ranktest.Role()]
	if role == nil {
		os.Exit(m.Run())
	}
	g, err := peer.Join(must(gotile.Default()))
	if err == nil {
		if err = role(g); g.Rank() < g.Size()-1 {
			err = errors.Join(err, g.Close(), g.Device().Close())
		}
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func TestProcesses(t *testing.T) {
	for _, c := range []struct {
		role string
		size int
	}{{"machine", 2}, {"machine", 4}, {"network", 2}, {"network", 4}, {"late", 2}} {
		t.Run(fmt.Sprint(c.role, "/", c.size), func(t *testing.T) {
			apart := c.role != "machine"
			if apart && cuda.LoadNCCL() != nil {
				t.Skip(cuda.LoadNCCL())
			}
			ranktest.Spawn(t, c.role, c.size, apart)
		})
	}
}

func TestJoinReadsTheEnvironment(t *testing.T) {
	cpu := gotiletest.Open(t, "cpu")
	for settings, want := range map[string]string{
		"":                                   "WORLD_SIZE is not set",
		"WORLD_SIZE=0":                       `WORLD_SIZE is "0"`,
		"WORLD_SIZE=2 RANK=2":                "from 0 to 1",
		"SLURM_NTASKS=2 SLURM_PROCID=one":    `SLURM_PROCID is "one"`,
		"WORLD_SIZE=2 RANK=0":                "MASTER_PORT is not set",
		"WORLD_SIZE=2 RANK=0 MASTER_PORT=80": "MASTER_ADDR is not set",
		"GOTILE_PEER_TIMEOUT=5":              "such as 90s",
		"SLURM_NTASKS=1 SLURM_PROCID=0":      "",

		"WORLD_SIZE=2 RANK=0 MASTER_PORT=80 MASTER_ADDR=127.0.0.1": "use Local",
	} {
		for _, name := range strings.Fields("WORLD_SIZE RANK SLURM_NTASKS SLURM_PROCID MASTER_ADDR MASTER_PORT GOTILE_PEER_TIMEOUT") {
			t.Setenv(name, "")
		}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		}
		g, err := peer.Join(cpu)
		if want != "" {
			err = refused(err, want)
		} else if err == nil {
			err = errors.Join(symmetric(g), g.Close())
		}
		if err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
}
