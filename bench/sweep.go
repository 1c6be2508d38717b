package main

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/tile"
)

// A part of the sweep is one operation, against the vendor's library.
type part struct {
	name     string
	form     string   // of a shape's extents
	variants []string // what may follow them, after a slash; the first is the default
	draw     func(drawer) (shape, origin string)
	against  string // the sides of each ratio, between commas; the first is summed up
	row      func(z sizer, e []int, variant string) row
}

var parts = []part{
	{"matmul", "MxNxK", storageOrders, drawer.product, "cublas", func(z sizer, e []int, order string) row {
		return matMulRow[tile.BF16, tile.BF16]("", order, z.of(e[0]), z.of(e[1]), z.of(e[2]))
	}},
	{"fp8", "MxNxK", []string{"nt"}, drawer.product, fp8Libraries, func(z sizer, e []int, order string) row {
		return matMulRow[tile.E4M3, tile.BF16]("", order, z.of(e[0]), z.of(e[1]), z.of(e[2]))
	}},
	{"batched", "BATCHxMxNxK", storageOrders, drawer.batched, "cublas", func(z sizer, e []int, order string) row {
		return matMulRow[tile.BF16, tile.BF16]("", order, z.of(e[1]), z.of(e[2]), z.of(e[3]), z.of(e[0]))
	}},
	{"grouped", "GROUPSxROWSxNxK", []string{"nt"}, drawer.grouped, groupedLibraries, func(z sizer, e []int, _ string) row {
		return groupedRow(route(z.of(e[1]), z.of(e[0])), z.of(e[2]), z.of(e[3]), listed)
	}},
	{"ragged", "GROUPSxROWSxNxK", []string{"nt"}, drawer.grouped, "grouped-mm", func(z sizer, e []int, _ string) row {
		return groupedRow(route(z.of(e[1]), z.of(e[0])), z.of(e[2]), z.of(e[3]), ragged)
	}},
	{"attention", "BATCHxHEADSxKEYHEADSxLENGTHxD", []string{"full", "causal"}, drawer.attention, attentionLibraries, func(z sizer, e []int, mask string) row {
		queries, keys := z.groupedHeads(e)
		return denseAttentionRow(queries, keys, mask == "causal")
	}},
	{"paged", "BATCHxHEADSxKEYHEADSxLENGTHxDxSLOTSxTOKENS", cacheTypes, drawer.paged, copies, pagedRow},
	{"latent16", "BATCHxHEADSxLENGTHxSLOTSxTOKENS", latentLengths, latentOf(16), copies, latentRow},
	{"latent128", "BATCHxHEADSxLENGTHxSLOTSxTOKENS", latentLengths, latentOf(128), "own-product", latentRow},
	{"linear", "BATCHxHEADSxLENGTHxDxE", []string{"bf16"}, drawer.linear, "triton", linearRow},
	{"moe", "TOKENSxEXPERTSxKxDxHIDDEN", []string{"softmax"}, drawer.mixture, "grouped-mm", mixtureRow},
	{"sample", "BATCHxVOCABULARY", cuts, drawer.sample, "eager", sampleRow},
	{"rows", "ROWSxWIDTH", rowOps, func(d drawer) (string, string) { return d.rows(rowOps) }, copies, func(z sizer, e []int, op string) row {
		return rowwiseRow(op, z.of(z.of(e[0])), z.of(e[1]))
	}},
	{"4-bit", "MxNxK", fourBitFormats, drawer.fourBits, copies, func(z sizer, e []int, format string) row {
		return fourBitRow(z, format, e[0], e[1], e[2])
	}},
	{"block-scaled", "MxNxK", []string{"nt"}, drawer.product, "cublas", func(z sizer, e []int, _ string) row {
		return blockScaledProductRow(z, 0, e[0], e[1], e[2])
	}},
	{"grouped-scaled", "GROUPSxROWSxNxK", []string{"nt"}, drawer.grouped, "cublas", func(z sizer, e []int, _ string) row {
		return blockScaledProductRow(z, e[0], e[1], e[2], e[3])
	}},
	{"gradients", "ROWSxWIDTH", gradientOps, func(d drawer) (string, string) { return d.rows(gradientOps) }, copies + ",compile", func(z sizer, e []int, op string) row {
		return gradientRow(op, z.of(z.of(e[0])), z.of(e[1]))
	}},
}

var storageOrders = []string{"nt", "nn", "tn", "tt"}

func partNames() (names []string) {
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

func findPart(name string) (part, error) {
	i := slices.Index(partNames(), name)
	if i < 0 {
		return part{}, fmt.Errorf("the sweep has no part %q, only %s", name, strings.Join(partNames(), ", "))
	}
	return parts[i], nil
}

// parse returns the row for a shape, which is named by the part, a space and the shape.
func (p part) parse(z sizer, shape string) (row, error) {
	const mostExtent = 1 << 30
	refusal := fmt.Errorf("%q is no shape of %s: write %s, each from 1 to %d, and perhaps /%s",
		shape, p.name, p.form, mostExtent, strings.Join(p.variants, " or /"))
	text, variant, given := strings.Cut(shape, "/")
	if !given {
		variant = p.variants[0]
	}
	var extents []int
	for field := range strings.SplitSeq(text, "x") {
		extent, err := strconv.Atoi(field)
		if err != nil || extent < 1 || extent > mostExtent {
			return row{}, refusal
		}
		extents = append(extents, extent)
	}
	if len(extents) != strings.Count(p.form, "x")+1 || !slices.Contains(p.variants, variant) {
		return row{}, refusal
	}
	r := p.row(z, extents, variant)
	r.name, r.group, r.goals = p.name+" "+shape, p.name, nil
	for against := range strings.SplitSeq(p.against, ",") {
		r.goals = append(r.goals, goal{against, 0})
	}
	return r, nil
}

// sweep returns the rows that the options ask for. A part's shapes depend on the seed alone.
func sweep(o options) (rows []row, err error) {
	names := strings.Split(o.sweep, ",")
	if o.sweep == "all" {
		names = partNames()
	}
	for _, name := range names {
		p, err := findPart(name)
		if err != nil {
			return nil, err
		}
		shapes, origins := strings.Split(o.only, ","), map[string]string{}
		if o.only == "" {
			d := drawer{rand.New(rand.NewPCG(o.seed, uint64(crc32.ChecksumIEEE([]byte(name)))))}
			for shapes = nil; len(shapes) < o.shapes; {
				if shape, origin := p.draw(d); origins[shape] == "" {
					shapes, origins[shape] = append(shapes, shape), origin
				}
			}
		}
		for _, shape := range shapes {
			r, err := p.parse(sizer(o.shrink), shape)
			if err != nil {
				return nil, err
			}
			r.origin = origins[shape]
			rows = append(rows, r)
		}
	}
	if o.targets != "" {
		return forTargets(rows, o.targets)
	}
	return rows, nil
}

// findRow returns a row of the table or of a sweep.
func findRow(z sizer, name string) (row, error) {
	if target, rest, _ := strings.Cut(name, " "); slices.Contains(gotile.Targets(), target) {
		r, err := findRow(z, rest)
		return r.forTarget(target), err
	}
	if partName, shape, swept := strings.Cut(name, " "); swept {
		p, err := findPart(partName)
		if err != nil {
			return row{}, err
		}
		return p.parse(z, shape)
	}
	for _, r := range table(z) {
		if r.name == name {
			return r, nil
		}
	}
	return row{}, fmt.Errorf("there is no row %q", name)
}
