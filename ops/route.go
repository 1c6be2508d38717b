package ops

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/tile"
	"github.com/gotile/gotile/tile/overlap"
)

// Routes says which experts each token goes to, and by what their results are multiplied. Both are [tokens, k].
type Routes struct {
	Experts tile.Array[int32]
	Weights tile.Array[float32]
}

// RouteOptions has what models differ in. The zero value takes the k greatest of a softmax, as they are.
type RouteOptions struct {
	Sigmoid   bool                // a score is the sigmoid of its logit, not the softmax of all
	Normalize bool                // a token's k weights are divided by their sum
	Scale     float32             // multiplies the weights at the end; 0 means 1
	Bias      tile.Array[float32] // [experts], if set: it is added to the scores for choosing, but not to the weights
	// If Groups is not 0, the experts are that many equal runs, and a token keeps to
	// the TopGroups whose two best scores, with their bias, have the greatest sum.
	Groups, TopGroups int
}

// Route sets routes to the k best experts of each token, the best first, from a router's logits of [tokens, experts].
// Of equals the first wins, and NaN beats all: so the experts are always valid and distinct, and the weights show the NaN.
// Logits that are all -Inf give weights of 0. There are at most 2,048 experts, and logits count as float32s.
func Route[T tile.Float](q gotile.Queue, routes Routes, logits tile.Array[T], o RouteOptions) error {
	if err := checkRoute(routes, logits, o); err != nil || routes.Experts.Len() == 0 {
		return err
	}
	p := routePlan{4, logits.Dim(1), routes.Experts.Dim(1), o.Groups, o.TopGroups, o.Sigmoid, o.Normalize} // a warp for each token
	if cardOf(q).host {
		p.tokens = 16
	}
	return q.Launch(router[T]{routes, logits, o.Bias, cmp.Or(o.Scale, 1), p})
}

type routePlan struct {
	tokens, experts, chosen, groups, topGroups int
	sigmoid, normalize                         bool
}

type router[T tile.Float] struct {
	routes Routes
	logits tile.Array[T]
	bias   tile.Array[float32]
	scale  float32
	plan   routePlan `tile:"const"`
}

func (k router[T]) Grid() tile.Grid { return k.logits.Tiled(k.plan.tokens, k.plan.experts).Grid() }

// Hints keeps the assembler from spilling to fit one more block.
func (k router[T]) Hints() tile.Hints { return tile.Hints{Warps: 4, Occupancy: 2} }

func (k router[T]) Run(b tile.Block) {
	p, i := k.plan, b.ID(0)
	logits := tile.As[float32](k.logits.Tiled(p.tokens, p.experts).Load(i, 0))
	// score gives the scores if from is top, and otherwise a multiple of them.
	top, score := tile.Zeros[float32](), shiftedSigmoid
	if !p.sigmoid {
		top = finiteTop(logits)
		share := tile.Map(tile.Map(logits.Sub(top), mathf.Exp).Sum(1), shareOf)
		score = func(x, from tile.Tile[float32]) tile.Tile[float32] {
			return tile.Map(x.Sub(from), mathf.Exp).Mul(share)
		}
	}

	// Logits rank as their scores do, and are still apart where those round to 0 or 1.
	chosen, experts := logits.TopK(1, p.chosen)
	if biased := k.bias.Rank() == 1; biased || p.groups > 0 {
		merits := score(logits, top)
		if biased {
			merits = merits.Add(k.bias.Tiled(p.experts).Load(0))
		}
		_, experts = p.inBestGroups(merits).TopK(1, p.chosen)
		chosen = tile.As[float32](k.logits.Chunk(0, i, p.tokens).Gather(tile.Convert[T](0), tile.Iota(0, p.tokens, 1), experts))
	}
	var weights tile.Tile[float32]
	if p.normalize {
		weights = score(chosen, finiteTop(chosen).Minimum(top)) // the scores themselves may all underflow
		weights = weights.Div(weights.Sum(1).Maximum(tile.Full[float32](math.SmallestNonzeroFloat32)))
	} else {
		weights = score(chosen, top)
	}
	k.routes.Experts.Tiled(p.tokens, p.chosen).Store(tile.As[int32](experts), i, 0)
	k.routes.Weights.Tiled(p.tokens, p.chosen).Store(weights.Scale(k.scale), i, 0)
}

// shiftedSigmoid is the sigmoid of x, divided by e to the power of from.
func shiftedSigmoid(x, from tile.Tile[float32]) tile.Tile[float32] {
	return tile.Map2(x, from, func(x, from float32) float32 { return 1 / (mathf.Exp(from) + mathf.Exp(from-x)) })
}

func finiteTop(rows tile.Tile[float32]) tile.Tile[float32] {
	return rows.Max(1).Maximum(tile.Full[float32](-math.MaxFloat32))
}

func shareOf(sum float32) float32 { return float32(inverseOrZero(single(sum))) }

// inBestGroups gives -Inf to the experts of the other groups, and to no others.
func (p routePlan) inBestGroups(merits tile.Tile[float32]) tile.Tile[float32] {
	if p.groups == 0 {
		return merits
	}
	grouped := merits.Reshape(p.tokens, p.groups, p.experts/p.groups)
	leaders, _ := grouped.TopK(2, min(2, grouped.Dim(2)))
	_, best := leaders.Sum(2).Reshape(p.tokens, 1, p.groups).TopK(2, p.topGroups)
	kept := tile.Map2(best, tile.Iota(1, 1, p.groups, 1), func(a, b int) bool { return a == b }).Reduce(2, func(a, b bool) bool { return a || b })
	return tile.Where(kept, grouped.Maximum(tile.Full[float32](-math.MaxFloat32)), tile.Full(mathf.Inf(-1))).Reshape(p.tokens, p.experts)
}

func checkRoute[T any](routes Routes, logits tile.Array[T], o RouteOptions) error {
	if logits.Rank() != 2 || !routes.areFor(logits.Dim(0)) {
		return fmt.Errorf("ops.Route: logits must be [tokens,experts] and both routes [tokens,k], but logits is %s, %s", describe(logits), routes.describe())
	}
	n, k := logits.Dim(1), routes.Experts.Dim(1)
	switch {
	case n > mostExperts || k > n:
		return fmt.Errorf("ops.Route: the routes take %d of %d experts, and there must be from that many to %d", k, n, mostExperts)
	case !isZero(o.Bias) && (o.Bias.Rank() != 1 || o.Bias.Dim(0) != n):
		return fmt.Errorf("ops.Route: logits is %s, so Bias must be [%d], but it is %s", describe(logits), n, describe(o.Bias))
	case !isFinite(o.Scale):
		return fmt.Errorf("ops.Route: Scale must be finite, but it is %v", o.Scale)
	case (o.Groups != 0 || o.TopGroups != 0) && (o.TopGroups < 1 || o.TopGroups > o.Groups || n%o.Groups != 0 || o.TopGroups*(n/o.Groups) < k):
		return fmt.Errorf("ops.Route: Groups must divide the %d experts, and TopGroups of those must hold the %d of a token, but they are %d and %d", n, k, o.Groups, o.TopGroups)
	}
	return checkApart("Route", overlap.Out("Experts", routes.Experts), overlap.Out("Weights", routes.Weights), overlap.In("logits", logits),
		overlap.In("Bias", o.Bias))
}

func (r Routes) areFor(tokens int) bool {
	return r.Experts.Rank() == 2 && sameShape(r.Experts, r.Weights) && r.Experts.Dim(0) == tokens
}

func (r Routes) describe() string {
	return fmt.Sprintf("Experts is %s and Weights is %s", describe(r.Experts), describe(r.Weights))
}
