package engine

import (
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/view"
	"github.com/gotile/gotile/tile"
)

// A Call is another library's work, which any queue takes by Launch, in the place of a kernel.
type Call struct {
	Command *device.Call
	Buffers []*view.Buffer // that it may read and write
}

func (Call) Grid() tile.Grid { return tile.Blocks(0) }
func (Call) Run(tile.Block)  {}

func (s *Stream) call(c Call) error {
	if err := s.device.enter(); err != nil {
		return err
	}
	defer s.device.leave()
	s.boundLog()
	return s.using(c.Buffers, func() error {
		err := s.queue.Do(c.Command)
		s.record(origin{}, c.Buffers)
		return err
	})
}
