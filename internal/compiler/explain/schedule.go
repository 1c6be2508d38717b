package explain

import (
	"fmt"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
)

// Schedule notes what became of the hints of a scheduled kernel, and of each load, store and product.
func Schedule(k plan.Kernel) {
	hints(k)
	registers(k)
	tensorMemory(k)
	for _, op := range k.Produces() {
		for _, load := range plan.Loads(op) {
			loadedAhead(k, load, ir.ChannelOf(op))
		}
	}
	for op := range k.Code().Code() {
		switch op.Code {
		case ir.MMA:
			k.Note(op, "%v×%v by %v, factors read from %s and %s", op.Args[0].Type, op.Args[1].Type, op.Attr.(ir.MMAAttr).Unit, place(op.Args[0]), place(op.Args[1]))
			k.Note(op, "the sums' index bits are in %v", op.Result().Type.Layout())
			slowerUnit(k, op)
		case ir.Wait:
			if k.IsHeldBack(op) {
				k.Note(op, "is waited for only after the arithmetic beside it")
			}
		case ir.Arrive:
			for _, v := range op.Args {
				k.Note(op, "%v goes to the last block through device memory, %d bytes at a time, as threads hold it", v.Type, min(16, v.Type.PerThread()*v.Kind().Size()))
			}
		case ir.Relayout:
			if plan.Exchanges(op) {
				k.Note(op, "%v moves between threads, through shared memory", op.Result().Type)
			} else if plan.Shuffles(op) {
				k.Note(op, "%v moves between the lanes of each warp, by shuffles", op.Result().Type)
			}
		case ir.Repack:
			k.Note(op, "%v is put together through shared memory, element by element; that is free only where the extents that change are powers of two", op.Result().Type)
		case ir.TileLoad, ir.TileStore, ir.TileAdd:
			if ir.Attr[ir.AccessAttr](op).Prefetch {
				k.Note(op, "L2 fetches %v a trip ahead", op.Result().Type.Shape())
			} else {
				access(k, op)
			}
		case ir.Gather, ir.Scatter, ir.ScatterAdd:
			moves(k, op, op.Accessed(), ir.Attr[ir.IndexedAttr](op).Run.Size())
		}
	}
}

// registers notes where tiles take the most.
func registers(k plan.Kernel) {
	peak, at := plan.NewPressure().Peak(k.Code())
	if peak == 0 {
		return
	}
	k.Note(at, "live tiles peak here, at about %d of a thread's %d registers", peak, k.Registers())
	// The assembler can work through other tiles an element at a time, but products need theirs whole.
	if peak > k.TileRegisters() && k.Code().Collect(ir.MMA, ir.Receive) != nil || peak >= k.Registers() {
		k.Note(at, "expect spills to memory, since scalars need registers too; keep fewer or smaller tiles, or ask for more Warps or less Occupancy")
	}
}

// slowerUnit says why the shape or the type of a product keeps it from the quickest instruction.
func slowerUnit(k plan.Kernel, op *ir.Op) {
	kind, wide := op.Args[0].Kind(), k.AsyncInstruction(op)
	switch _, _, depth := plan.Extents(op); {
	case !k.TensorShape(op) && kind == ir.F32:
		k.Note(op, "no tensor cores: they do not take float32; convert the factors to tile.TF32")
	case !k.TensorShape(op) && depth < plan.Depth(kind):
		k.Note(op, "no tensor cores: they need %d elements along K; use deeper tiles", plan.Depth(kind))
	case !k.TensorShape(op):
		k.Note(op, "no tensor cores: they do not take these types; use 8-bit integers, or floats other than float32")
	case wide != nil && (!k.WarpgroupShape(op) || k.Warps() < 4):
		k.Note(op, "no %v: it needs 4 warps, and a result whose rows are a multiple of %d and columns of %d, or twice that for integers", wide.Unit, wide.M, wide.N)
	}
}

func loadedAhead(k plan.Kernel, load *ir.Op, c ir.ChannelAttr) {
	t, by := load.Accessed(), "cp.async"
	if load.Code == ir.Splat {
		k.Note(load, "the producer computes this scalar, and sends it")
		return
	}
	if tma := ir.TMAOf(load); tma != nil {
		if by = "TMA"; tma.Half != 0 {
			by = "multicast TMA"
		}
		if len(tma.Pages) > 0 {
			by += fmt.Sprintf(", as %d pages", t.Shape().Count(tma.Pages))
		}
	}
	swizzle := "no swizzle"
	if bytes := t.Slabs().Swizzle(); bytes > 0 {
		swizzle = fmt.Sprintf("a swizzle of %d bytes", bytes)
	}
	k.Note(load, "%v is loaded ahead by %s, in a pipeline of %s with %s: %d bytes of shared memory", t, by, counted(c.Stages, "stage"), swizzle, c.Stages*t.Slabs().Bytes())
}

func place(factor *ir.Value) string {
	switch root := plan.RootOf(factor); {
	case !plan.IsShared(factor):
		return "registers"
	case root.Is(ir.Stash):
		return "a copy in shared memory"
	case root.Def == nil: // the trip before has passed it on
		return place(root.Region.Owner.Args[root.Index])
	case root.Is(ir.Loop):
		return place(root.Def.Args[root.Index])
	}
	return "its pipeline's stage"
}

func access(k plan.Kernel, op *ir.Op) {
	attr, how := op.Attr.(ir.AccessAttr), "16-byte stores"
	if attr.Staged == nil {
		if moves(k, op, op.Accessed(), attr.Vector); attr.Mirrored {
			k.Note(op, "it goes through shared memory, as its rows may not start on 16 bytes")
		} else if attr.Stretched && op.Code == ir.TileStore && plan.IsSkewed(op) {
			k.Note(op, "it goes in stretches of whole sectors, as its rows may not start on 16 bytes")
		}
		return
	}
	if attr.TMA != nil {
		how = "TMA"
	}
	verb := map[ir.Code]string{ir.TileStore: "stored", ir.TileAdd: "added"}[op.Code]
	k.Note(op, "%v is %s by %s, each warp's %v at a time through %s", op.Accessed(), verb, how, attr.Staged.Chunk.Shape(), counted(attr.Staged.Buffers, "buffer"))
}

func moves(k plan.Kernel, op *ir.Op, t ir.Type, vector int) {
	k.Note(op, "%v moves %d bytes at a time, %d elements a thread; index bits in %v", t, vector*t.Kind.Size(), t.PerThread(), t.Layout())
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
