package engine

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/tile"
)

type mover struct {
	From, To tile.Array[int]
	Prefetch bool
}

func (k mover) Hints() tile.Hints { return tile.Hints{Prefetch: k.Prefetch} }
func (k mover) Grid() tile.Grid   { return k.To.Tiled(32).Grid() }
func (k mover) Run(b tile.Block)  { k.To.Tiled(32).Store(k.From.Tiled(32).Load(b.ID(0)), b.ID(0)) }

// graphSpy notes which launches of the last graph start early.
type graphSpy struct {
	device.Device
	early []bool
}

func (s *graphSpy) NewGraph(commands []device.Command) (device.Graph, error) {
	s.early = nil
	for _, c := range commands {
		if l, ok := c.(*device.Launch); ok {
			s.early = append(s.early, l.Early)
		}
	}
	return s.Device.NewGraph(commands)
}

func TestOnlyWhatCannotChangeIsReadEarly(t *testing.T) {
	s := openSim(t)
	d, spy := s.device, &graphSpy{Device: s.device.backend}
	d.backend = spy
	array := func() tile.Array[int] {
		v, err := d.New(reflect.TypeFor[int](), []int{64}, true)
		if err != nil {
			t.Fatal(err)
		}
		return ArrayOf[int](v)
	}
	weights, known, x, y := array(), array(), array(), array()
	allocationOf(ViewOf(known).Buffer).exposed.Store(true)
	for _, c := range []struct {
		steps []mover
		early []bool
	}{
		{[]mover{{weights, x, false}, {x, y, false}}, []bool{true, true}},
		{[]mover{{weights, x, false}, {weights, y, true}}, []bool{false, true}},
		{[]mover{{weights, x, true}, {x, y, true}, {known, y, true}, {weights, y, true}}, []bool{false, false, false, true}},
	} {
		g, err := d.Capture(func(r *Recorder) (err error) {
			for _, k := range c.steps {
				err = errors.Join(err, r.Launch(k))
			}
			return err
		})
		if err = errors.Join(err, g.Launch(s), s.Sync()); err != nil || !slices.Equal(spy.early, c.early) {
			t.Errorf("got %v, %v; want %v", spy.early, err, c.early)
		}
	}
	if err := s.Launch(mover{weights, x, true}); err != nil || s.encoder.command.Early {
		t.Errorf("a launch in a stream reads early, or fails: %v", err)
	}
}
