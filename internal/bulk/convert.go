package bulk

import "math"

// Convert is Copy, with ConvertBits on the way.
func Convert(toKind, fromKind Kind, shape []int, to, from *Operand) {
	eachMatrix(shape, to, from, from, func(to, from, _ matrix, rows, columns int) {
		convertMatrix(toKind, fromKind, to, from, rows, columns)
	})
}

func convertMatrix(toKind, fromKind Kind, to, from matrix, rows, columns int) {
	if toKind == fromKind {
		copyMatrix(toKind.size(), to, from, rows, columns)
		return
	}
	if to.across != toKind.size() {
		to, from, rows, columns = to.transposed(), from.transposed(), columns, rows
	}
	var vectors func(to, from matrix, rows, columns int)
	if toKind == Float32 {
		vectors = host.widen[fromKind]
	} else if fromKind == Float32 {
		vectors = host.narrow[toKind]
	}
	done := 0
	if vectors != nil && to.across == toKind.size() && from.across == fromKind.size() && columns >= lanes {
		done = columns &^ (lanes - 1)
		vectors(to, from, rows, done)
	}
	if done < columns {
		convertElements(toKind, fromKind, to.from(0, done), from.from(0, done), rows, columns-done)
	}
}

func convertElements(toKind, fromKind Kind, to, from matrix, rows, columns int) {
	switch {
	case toKind == Float32 && fromKind == BF16:
		for i := range rows {
			for j := range columns {
				*at[float32](to, i, j) = math.Float32frombits(uint32(*at[uint16](from, i, j)) << 16)
			}
		}
	case toKind.IsNarrow() || fromKind.IsNarrow() || toKind.IsInteger() && !fromKind.IsInteger():
		for i := range rows {
			for j := range columns {
				setBits(toKind, to.from(i, j), ConvertBits(toKind, fromKind, bitsAt(fromKind, from.from(i, j))))
			}
		}
	default:
		castFrom[fromKind](toKind, to, from, rows, columns)
	}
}

// castFrom has the conversions that mean what Go's do.
var castFrom = [...]func(toKind Kind, to, from matrix, rows, columns int){
	castTo[int8], castTo[int16], castTo[int32], castTo[int64], castTo[uint8], castTo[uint16], castTo[uint32], castTo[uint64], castTo[float32], castTo[float64],
}

func castTo[From native](toKind Kind, to, from matrix, rows, columns int) {
	switch toKind {
	case Int8, Uint8:
		cast[uint8, From](to, from, rows, columns)
	case Int16, Uint16:
		cast[uint16, From](to, from, rows, columns)
	case Int32, Uint32:
		cast[uint32, From](to, from, rows, columns)
	case Int64, Uint64:
		cast[uint64, From](to, from, rows, columns)
	case Float32:
		cast[float32, From](to, from, rows, columns)
	default:
		cast[float64, From](to, from, rows, columns)
	}
}

func cast[To, From native](to, from matrix, rows, columns int) {
	for i := range rows {
		to, from := to.from(i, 0), from.from(i, 0)
		for j := range columns {
			*at[To](to, 0, j) = To(*at[From](from, 0, j))
		}
	}
}

func bitsAt(k Kind, m matrix) uint64 {
	switch k.size() {
	case 1:
		return uint64(*(*uint8)(m.data))
	case 2:
		return uint64(*(*uint16)(m.data))
	case 4:
		return uint64(*(*uint32)(m.data))
	}
	return *(*uint64)(m.data)
}

func setBits(k Kind, m matrix, bits uint64) {
	switch k.size() {
	case 1:
		*(*uint8)(m.data) = uint8(bits)
	case 2:
		*(*uint16)(m.data) = uint16(bits)
	case 4:
		*(*uint32)(m.data) = uint32(bits)
	default:
		*(*uint64)(m.data) = bits
	}
}
