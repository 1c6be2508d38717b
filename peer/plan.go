package peer

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/gotile/gotile/internal/abi"
	"github.com/gotile/gotile/tile"
)

const (
	leastPiece    = 4 << 10
	mostInOneShot = 256 << 10
)

// A route is the shots of a call on one rank.
type route struct {
	rank  int
	row   int // in bytes
	shots [2]shot
	count int
}

func (m *mail) routeOf(c *call) route {
	r := route{rank: m.rank, row: c.src.bytes(), shots: [2]shot{{end: m.size}}, count: 1}
	first, each, own := &r.shots[0], rows{step: 1}, rows{start: m.rank}
	switch c.kind {
	case allGather:
		first.dst = each
	case allToAll:
		first.src, first.dst, r.row = each, each, r.row/m.size
	case reduceScatter:
		first.src, r.row = each, r.row/m.size
	case broadcast: // is a sum of one term
		first.first, first.end = c.root, c.root+1
	}
	// Each rank sums one row for all. That takes a second meeting, but none sends more than twice its array.
	if c.inPlace() && m.size > 2 && c.src.bytes() > mostInOneShot {
		first.src, first.dst, r.row = each, own, stretchOf(c.src, m.size)
		r.shots[1], r.count = shot{end: m.size, src: own, dst: each, inPlace: true}, 2
	}
	return r
}

// stretchOf is how many bytes of a each rank sums. The last stretches may lie past its end.
func stretchOf(a operand, ranks int) int {
	return abi.AlignUp(tile.CeilDiv(a.bytes(), ranks), vectorBytes)
}

// inPlace reports whether the row that the rank sends itself is where it belongs.
func (r route) inPlace(dst, src operand) bool {
	s := r.shots[0]
	return dst.address()+uint64(s.dst.of(r.rank)*r.row) == src.address()+uint64(s.src.of(r.rank)*r.row)
}

// planFor cuts the same bytes on every rank, whatever the elements and vectors that its arrays allow.
func (m *mail) planFor(c *call, r route, dst, src operand) (plan, number) {
	aligned := !m.onCPU() && (dst.address()|src.address()|uint64(r.row|src.bytes()))%vectorBytes == 0
	elem := words[src.word()]
	if c.sums() {
		elem = numberOf(src.elem)
	} else if aligned {
		elem = words[8] // so that one kernel copies nearly all arrays
	}
	vector := elem.size
	if aligned {
		vector = vectorBytes
	}
	rounds := tile.CeilDiv(r.row, m.channels*m.slotBytes())
	piece := min(abi.AlignUp(tile.CeilDiv(r.row, m.channels*rounds), leastPiece), m.slotBytes())
	pieces := tile.CeilDiv(r.row, piece)
	r.shots[0].inPlace = r.inPlace(dst, src)
	return plan{
		call: c.hash(), row: r.row / vector, piece: piece / vector,
		pieces: pieces, blocks: min(pieces, m.channels), shots: r.shots, count: r.count, vector: vector / elem.size,
	}, elem
}

// hash stands for the kind and details, which would take longer to write out than to launch.
func (c *call) hash() uint32 {
	text := append(make([]byte, 0, 128), c.kind...)
	if c.kind != meeting {
		text = binary.AppendVarint(append(text, c.src.elem.String()...), int64(c.root))
		text = binary.AppendVarint(text, int64(c.src.elem.Size()))
	}
	for _, extent := range c.src.Shape() {
		text = binary.AppendVarint(text, int64(extent))
	}
	return crc32.ChecksumIEEE(text)
}
