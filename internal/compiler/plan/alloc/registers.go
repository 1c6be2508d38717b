// Package alloc deals out a multiprocessor's registers and shared memory.
package alloc

import (
	"slices"

	"github.com/gotile/gotile/internal/compiler/plan"
	"github.com/gotile/gotile/internal/ir"
	"github.com/gotile/gotile/internal/linear"
	"github.com/gotile/gotile/internal/target"
)

// Registers divides the register file among the roles of the CTAs that share a multiprocessor.
// The consumer gets all that it can, for the passes that follow to plan with.
func Registers(k plan.Kernel) {
	ctas, wanted := 1, wantedOccupancy(k)
	for ctas < min(wanted, k.Target.ResidentCTAs) && k.RegistersEach(ctas+1) >= 64 && k.CTAWarps()*(ctas+1) <= k.Target.ResidentWarps {
		ctas++
	}
	k.Recipe.Occupancy = ctas
	consumer, producer := handOver(k, ctas, producerLeast(k))
	if ctas == 1 && k.Hints.Occupancy <= 0 && len(k.Code().Collect(ir.MMA)) == 0 {
		// The assembler takes the registers that it needs, and as many CTAs run as then fit.
		k.Recipe.Occupancy, consumer, producer = 0, k.RegistersEach(1), k.RegistersEach(1)
	}
	setRegisters(k, consumer, producer)
}

// GiveBack settles the shares, now that the consumer's tiles are known. A second CTA that nobody asked for gives
// way if they turn out not to fit beside it, and the producers get back what they do not need.
func GiveBack(k plan.Kernel) {
	if len(k.Producers()) == 0 || k.Recipe.Occupancy == 0 {
		return
	}
	needed := consumerNeeds(k)
	if needed > k.Registers() && k.Hints.Occupancy <= 0 {
		k.Recipe.Occupancy = 1
	}
	most, producer := handOver(k, k.CTAs(), producerLeast(k))
	setRegisters(k, most, producer)
	for share := producerMost(k); share > producerLeast(k); share -= 8 {
		if consumer, producer := handOver(k, k.CTAs(), share); consumer >= min(most, needed+8) {
			setRegisters(k, consumer, producer)
			return
		}
	}
}

// consumerNeeds is the peak of the consumer's tiles, and what it takes beside them.
func consumerNeeds(k plan.Kernel) int {
	peak, _ := plan.NewPressure().Peak(k.Code())
	working := 0
	for op := range k.Code().Code() {
		working = max(working, workingRegisters(k, op))
	}
	return peak + working + plan.SpareRegisters
}

// workingRegisters is what the assembler spends on op beyond its operands and results.
func workingRegisters(k plan.Kernel, op *ir.Op) int {
	const fragments = 24 // of factors, for the steps that mma.sync has under way
	switch {
	case op.Code == ir.MMA && !plan.IsAsync(op) && op.Args[2].Is(ir.Map): // it does not scale sums in place
		return fragments + op.Result().Type.PerThread()
	case op.Code == ir.MMA && !plan.IsAsync(op):
		return fragments
	case op.Code == ir.Relayout && plan.IsShared(op.Args[0]) && op.Result().Kind().Size() == 1 && takesBytesApart(k, op):
		return op.Result().Type.PerThread() / 2
	}
	return 0
}

// takesBytesApart reports whether the bytes that a thread reads from shared memory come, or are converted, one by one.
func takesBytesApart(k plan.Kernel, read *ir.Op) bool {
	t := read.Result().Type
	apart := t.Layout().Vector(t.Shape().Axis(read.Args[0].Type.Slabs().Inner), 2) == 1
	return apart || plan.IsFP8(t.Kind) && !k.Target.Has(target.ByteConversions)
}

func setRegisters(k plan.Kernel, consumer, producer int) {
	for _, role := range k.Roles() {
		ir.Edit(role, func(r *ir.RoleAttr) {
			if r.Registers = consumer; r.Producer {
				r.Registers = producer
			}
		})
	}
}

// producerWish is content with less where the consumer has little.
func producerWish(k plan.Kernel, ctas int) int {
	return max(32, min(plan.ProducerNeeds, k.RegistersEach(ctas)/3&^7))
}

// producerLeast is what the producers need on their usual ways. TMA needs next to nothing, but for looking pages up.
func producerLeast(k plan.Kernel) int {
	if k.ThreadsCopy() || slices.ContainsFunc(k.Produces(), func(op *ir.Op) bool { return plan.Loads(op)[0].Code == ir.Gather }) {
		return max(32, min(40, k.RegistersEach(k.CTAs())/4&^7))
	}
	return fewestRegisters
}

// fewestRegisters is the least that a thread can keep.
const fewestRegisters = 24

// producerMost is all that they have a use for. Threads that copy from addresses which they have looked up must hold those too.
func producerMost(k plan.Kernel) int {
	looksUp := func(role *ir.Op) bool { return role.Holds(ir.Item, ir.Element) }
	if k.ThreadsCopy() && slices.ContainsFunc(k.Producers(), looksUp) {
		return plan.ProducerNeeds + 16
	}
	return plan.ProducerNeeds
}

// handOver returns what each thread has once the producers have kept no more than their share, or what that leaves over.
func handOver(k plan.Kernel, ctas, share int) (consumer, producer int) {
	each, producers := k.RegistersEach(ctas), k.CTAWarps()*k.Span()-k.Warps()
	if producers == 0 || !k.Target.Has(target.RegisterHandover) || k.Warps()%4 != 0 {
		return each, each
	}
	consumer, producer = k.Target.ThreadRegisters, producerMost(k)
	if hint := k.Hints.Registers; hint > 0 {
		consumer, producer, share = min(consumer, hint), each, fewestRegisters
	}
	if consumer = min((each*k.CTAWarps()-share*producers)/k.Warps()&^7, consumer); consumer <= each {
		return each, each
	}
	return consumer, min((each*k.CTAWarps()-consumer*k.Warps())/producers&^7, producer, each-8)
}

func wantedOccupancy(k plan.Kernel) int {
	switch {
	case k.Hints.Occupancy > 0:
		return k.Hints.Occupancy
	case len(k.Producers()) > 0 && wantsSecondCTA(k):
		return 2
	}
	return 1
}

// wantsSecondCTA reports whether threads have work between products, during which the tensor
// cores could serve another CTA, and whether two CTAs fit. Channels would otherwise take all the room.
func wantsSecondCTA(k plan.Kernel) bool {
	bytes, works := 0, false
	for _, op := range k.Code().Collect(ir.MMA) {
		if !k.TensorShape(op) {
			return false
		}
		bytes += op.Result().Type.Bytes()
		works = works || !k.WarpgroupShape(op)
		for _, factor := range op.Args[:2] {
			if !plan.IsLoaded(factor) {
				bytes, works = bytes+factor.Type.Bytes(), true
			}
		}
	}
	consumer, _ := handOver(k, 2, producerWish(k, 2))
	needed := bytes/4/(k.Warps()*linear.Lanes) + plan.SpareRegisters*3/2
	return works && needed <= consumer && k.ChannelBytes(2)+plan.MovingBytes <= k.SharedRoom(2)
}
