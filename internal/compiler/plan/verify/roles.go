package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// Roles checks that there is a consumer and then only producers, that all are dealt the same blocks, and that they fit in a CTA.
func Roles(k plan.Kernel) error {
	if k.Consumer() == nil {
		return errors.New("there is no role")
	}
	for i, role := range k.Roles() {
		switch attr := ir.Attr[ir.RoleAttr](role); {
		case attr.Producer != (i > 0):
			return broken(role, "the consumer comes first, and the producers after it")
		case attr.Warps != linear.Ceil(attr.Warps) && attr.Warps != plan.ThreeGroups:
			return broken(role, "its warps are neither a power of two nor three warpgroups")
		case ir.Attr[ir.BlocksAttr](ir.BlocksOf(role)) != k.Blocks():
			return broken(role, "it is dealt other blocks than the consumer")
		case attr.Producer && k.Span() > 1:
			return broken(role, "a block that spans a cluster has no producer")
		}
	}
	if t := k.Target; k.CTAWarps() > t.CTAWarps || k.Span() > t.ClusterCTAs {
		return broken(k.Consumer(), "%s has no cluster of %d CTAs of %d warps", t.Name, k.Span(), k.CTAWarps())
	}
	return nil
}

// fewestRegisters is the least that setmaxnreg takes.
const fewestRegisters = 24

// Registers checks that the roles' shares fit in the register file, and that the target can hand them over.
func Registers(k plan.Kernel) error {
	each, taken := k.RegistersEach(k.CTAs()), 0
	for i, role := range k.Roles() {
		switch attr := ir.Attr[ir.RoleAttr](role); {
		case attr.Registers%8 != 0 || attr.Registers < fewestRegisters || attr.Registers > k.Target.ThreadRegisters:
			return broken(role, "a thread has a multiple of 8 registers, from %d to %d", fewestRegisters, k.Target.ThreadRegisters)
		case attr.Registers != each && (!k.Target.Has(target.RegisterHandover) || k.Warps()%4 != 0 || len(k.Producers()) == 0):
			return broken(role, "a thread starts with %d registers, and none can change hands here", each)
		case i > 1 && attr.Registers != ir.Attr[ir.RoleAttr](k.Producers()[0]).Registers:
			return broken(role, "the producers are one warpgroup, and so have one share")
		default:
			taken += attr.Registers * attr.Warps * linear.Lanes
		}
	}
	// Registers change hands only within a CTA, so what it did not start with is out of reach.
	if has := each * k.CTAWarps() * linear.Lanes; taken/k.Span() > has {
		return fmt.Errorf("the roles take %d registers, and a CTA has %d", taken/k.Span(), has)
	}
	return nil
}

// Channels checks that one producer fills each channel and the consumer reads it, and that either both do so in a loop or neither does.
func Channels(k plan.Kernel) error {
	type end struct {
		role    *ir.Op
		repeats bool
	}
	ends := map[ir.Code]map[*ir.Op]end{ir.Produce: {}, ir.Consume: {}}
	for _, role := range k.Roles() {
		for _, op := range plan.CodeOf(role).Collect(ir.Produce, ir.Consume) {
			channel := op.Args[0].Def
			known := ends[op.Code][channel]
			if (op.Code == ir.Consume) != (role == k.ReaderOf(channel)) {
				return broken(op, "it is in the wrong role")
			} else if known.role != nil && known.role != role {
				return broken(op, "its channel has another producer")
			}
			ends[op.Code][channel] = end{role, known.repeats || op.OutermostLoop() != nil}
		}
	}
	for _, channel := range k.Channels() {
		switch filled, read := ends[ir.Produce][channel], ends[ir.Consume][channel]; {
		case ir.Attr[ir.ChannelAttr](channel).Stages < 1:
			return broken(channel, "it has no stage")
		case filled.role == nil || read.role == nil:
			return broken(channel, "it needs both a Produce and a Consume")
		case filled.repeats != read.repeats:
			return broken(channel, "only one of its ends is in a loop")
		}
	}
	return nil
}

// Mirrors checks that the consumer has a Consume for each Produce: in the producer's order, and in the same nest
// of loops and branches. That holds until the consumer's loops are peeled.
// So has the multiplier, for the channels that it reads.
func Mirrors(k plan.Kernel) error {
	if role := k.Multiplier(); role != nil {
		if err := mirrors(k, role); err != nil {
			return err
		}
	}
	return mirrors(k, k.Consumer())
}

func mirrors(k plan.Kernel, reader *ir.Op) error {
	consumes := plan.CodeOf(reader).Collect(ir.Consume)
	for _, role := range k.Producers() {
		produces, fills := plan.CodeOf(role).Collect(ir.Produce), map[*ir.Value]bool{}
		produces = slices.DeleteFunc(produces, func(op *ir.Op) bool { return k.ReaderOf(op.Args[0].Def) != reader })
		for _, op := range produces {
			fills[op.Args[0]] = true
		}
		for _, op := range consumes {
			if !fills[op.Args[0]] {
				continue
			}
			if len(produces) == 0 || produces[0].Args[0] != op.Args[0] || !slices.Equal(nestOf(produces[0]), nestOf(op)) {
				return broken(op, "the producer has no Produce in this place")
			}
			produces = produces[1:]
		}
		if len(produces) > 0 {
			return broken(produces[0], "the consumer has no Consume in this place")
		}
	}
	return nil
}

// A branch is one region of an Op with such a code.
type branch struct {
	code   ir.Code
	region int
}

// nestOf lists the loops and branches around op.
func nestOf(op *ir.Op) (nest []branch) {
	for ; op.Owner().Code != ir.Blocks; op = op.Owner() {
		nest = append(nest, branch{op.Owner().Code, slices.Index(op.Owner().Regions, op.Parent)})
	}
	return nest
}
