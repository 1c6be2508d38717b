package engine

import (
	"slices"
	"unsafe"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/internal/device"
	"github.com/gotile/gotile/internal/signature"
	"github.com/gotile/gotile/tile"
)

// An instance is a Graph built for one Stream, so that its faults and prints
// go to that stream's memory, in order with those of direct launches.
type instance struct {
	graph          device.Graph
	table          device.Memory
	firstID        uint32
	origins        []origin
	fresh          bool // it has yet to run
	faults, prints bool // whether its kernels may have any
}

func (s *Stream) replay(g *Graph) error {
	s.boundLog()
	return s.withGraph(g, s.queue.Do)
}

// withGraph builds g for s if needed, and hands it to run, which queues it.
func (s *Stream) withGraph(g *Graph, run func(device.Command) error) error {
	return s.using(g.buffers, func() (err error) {
		s.device.launches.Add(int64(g.launches))
		if len(g.steps) == 0 {
			return nil
		}
		in := s.graphs[g]
		if in == nil {
			if in, err = s.instantiate(g); err != nil {
				return err
			}
			s.graphs[g] = in
		}
		if err := run(in.graph); err != nil {
			return prefixed(err)
		}
		s.recordReplay(in, g.written)
		return nil
	})
}

func (s *Stream) instantiate(g *Graph) (_ *instance, err error) {
	steps, tableBytes := slices.Clone(g.steps), 0
	for i := range steps {
		if l := &steps[i].launch; l.kernel != nil {
			if l.args, err = signature.Pack(l.value, tile.Hints{}); err != nil {
				return nil, err
			}
			defer l.args.Release()
			if l.recipe != nil {
				tableBytes += l.tableBytes()
			}
		}
	}
	in := &instance{firstID: s.graphIDs, fresh: true}
	if tableBytes > 0 {
		if in.table, err = s.alloc(tableBytes, false); err != nil {
			return nil, err
		}
	}
	if err := s.build(in, steps, newEarlyReads(g.written)); err != nil {
		s.free(in.table)
		return nil, err
	}
	return in, nil
}

// build encodes the steps, queues the upload of their tables, and makes in.graph.
func (s *Stream) build(in *instance, steps []step, early *earlyReads) (err error) {
	var commands []device.Command
	var table []byte
	for i := range steps {
		l, id := &steps[i].launch, graphBit|s.graphIDs
		if l.kernel == nil {
			commands = append(commands, steps[i].command)
			continue
		}
		s.graphIDs++
		if in.origins = append(in.origins, origin{l.kernel, l.counts}); l.recipe == nil {
			commands = append(commands, l.native(id))
			continue
		}
		e := new(encoder)
		if err := e.encode(s, l, id, in.table.Address+uint64(len(table)), &s.workspace); err != nil {
			return err
		}
		early.allow(l, &e.command)
		in.faults, in.prints = in.faults || len(l.recipe.Faults) > 0, in.prints || len(l.recipe.Prints) > 0
		commands, table = append(commands, &e.command), append(table, e.table...)
	}
	if in.faults {
		// Ids repeat in each replay, which must not take an earlier one's fault for its own.
		aborted := s.status.Slice(int(unsafe.Offsetof(abi.Status{}.Aborted)), 4)
		commands = slices.Insert(commands, 0, device.Command((*device.Zero)(&aborted)))
	}
	if len(table) > 0 {
		err = s.queue.Do(&device.Upload{To: in.table, Data: table})
	}
	if err == nil {
		in.graph, err = s.device.backend.NewGraph(commands)
	}
	return prefixed(err)
}

// forget releases s's instance of g, if it has one. It needs s.mu.
func (s *Stream) forget(g *Graph) {
	if in := s.graphs[g]; in != nil {
		in.graph.Close()
		s.free(in.table)
		delete(s.graphs, g)
	}
}
