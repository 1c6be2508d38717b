package race

import "sync"

// Shadow remembers the accesses to one memory. The zero Shadow is ready.
type Shadow struct {
	Blank  bool // the memory starts unwritten, and must be written before it is read
	pages  map[uint64]*page
	recent [256]*page // by the low bits of their numbers
}

// GranuleBytes is the size, and the alignment, of the runs of memory that are tracked together.
const GranuleBytes = 16

const pageGranules = 64

type page struct {
	number   uint64
	granules [pageGranules]granule
}

// Pages keep the room of their records from launch to launch.
var sparePages = sync.Pool{New: func() any {
	const usualRecords = 4
	p, room := new(page), make([]record, pageGranules*usualRecords) // in one piece, for the cache's sake
	for i := range p.granules {
		p.granules[i].records = room[i*usualRecords:][:0:usualRecords]
	}
	return p
}}

// Clear forgets everything.
func (s *Shadow) Clear() {
	for number, p := range s.pages {
		s.recent[number%uint64(len(s.recent))] = nil
		sparePages.Put(p)
	}
	clear(s.pages)
}

func (s *Shadow) granule(address uint64) *granule {
	number := address / (GranuleBytes * pageGranules)
	recent := &s.recent[number%uint64(len(s.recent))]
	if *recent == nil || (*recent).number != number {
		*recent = s.page(number)
	}
	return &(*recent).granules[address/GranuleBytes%pageGranules]
}

func (s *Shadow) page(number uint64) *page {
	p := s.pages[number]
	if p == nil {
		p = sparePages.Get().(*page)
		p.number = number
		for i := range p.granules {
			g := &p.granules[i]
			g.records, g.written = g.records[:0], 0
		}
		if s.pages == nil {
			s.pages = map[uint64]*page{}
		}
		s.pages[number] = p
	}
	return p
}

// Touch checks and records an access to the bytes old, which lie at address
// within one granule. An ordinary store gives the bytes that it is
// about to write, for stores of the same value do not race.
func (s *Shadow) Touch(a *Access, address uint64, old, stored []byte) *Conflict {
	g, offset := s.granule(address), address%GranuleBytes
	bytes := uint16((1<<len(old) - 1) << offset)
	if s.Blank && a.Kind&Read != 0 && bytes&^g.written != 0 {
		return &Conflict{Hazard: Unwritten}
	}
	if a.Kind&Write == 0 {
		return g.read(a, bytes)
	}
	g.written |= bytes
	return g.write(a, bytes, func() (same uint16) {
		for i, b := range stored {
			if b == old[i] {
				same |= 1 << (offset + uint64(i))
			}
		}
		return same
	})
}
