package sim

import (
	"encoding/binary"

	"github.com/gotile/gotile/internal/device/sim/alu"
	"github.com/gotile/gotile/internal/device/sim/race"
)

// smallMatrix is 8 rows of 8 elements of 16 bits. In a register, lane 4r+c holds elements 2c and 2c+1 of row r.
type smallMatrix [8][chunkBytes]byte

func (m *smallMatrix) fromRegister(register *alu.Vec) {
	for lane, bits := range register {
		binary.LittleEndian.PutUint32(m[lane/4][lane%4*4:], uint32(bits))
	}
}

func (m *smallMatrix) toRegister(register *alu.Vec) {
	for lane := range register {
		register[lane] = uint64(binary.LittleEndian.Uint32(m[lane/4][lane%4*4:]))
	}
}

func (m *smallMatrix) transpose() {
	for r := range m {
		for c := range r {
			x, y := (*[2]byte)(m[r][2*c:]), (*[2]byte)(m[c][2*r:])
			*x, *y = *y, *x
		}
	}
}

// lanesOfRow are the lanes that hold row r.
func lanesOfRow(r int) uint32 { return 0xf << (4 * r) }

// matrixMove is a decoded ldmatrix or stmatrix. Register m holds matrix m, and lane 8m+r the address of its row r.
type matrixMove struct {
	registers  []*value
	rows       *address
	transposed bool
}

func (d *decoder) moveMatrix() {
	if d.Name == "ldmatrix" && d.Has("m16n16") {
		d.loadByteMatrices()
		return
	}
	d.Need("m8n8")
	d.Need("b16")
	n, args := int(d.Need("x1", "x2", "x4")[1]-'0'), d.args(2)
	move := &matrixMove{transposed: d.Has("trans")}
	if d.Name == "ldmatrix" {
		move.registers, move.rows = each(args[0], n, d.dest, alu.B32, exact), d.address(args[1], d.space())
		d.aligned(move.load)
	} else {
		d.NeedsHopper(true)
		move.registers, move.rows = each(args[1], n, d.source, alu.B32, exact), d.address(args[0], d.space())
		d.aligned(move.store)
	}
}

func (move *matrixMove) row(w *warp, m, r int) place {
	at := w.find(move.rows, 8*m+r, chunkBytes)
	if at.owner != w.cta {
		w.fail(1<<(8*m+r), Illegal, "a matrix must be in the CTA's shared memory")
	}
	return at
}

func (move *matrixMove) load(w *warp) {
	var matrices [4]smallMatrix // all are read first, since a register may also hold the addresses
	for m := range move.registers {
		for r := range matrices[m] {
			a, at := w.access(race.Read, lanesOfRow(r)), move.row(w, m, r)
			w.touch(&a, at, nil)
			matrices[m][r] = [chunkBytes]byte(at.data())
		}
	}
	for m, register := range move.registers {
		if move.transposed {
			matrices[m].transpose()
		}
		matrices[m].toRegister(w.at(register))
	}
}

func (move *matrixMove) store(w *warp) {
	for m, register := range move.registers {
		var matrix smallMatrix
		matrix.fromRegister(w.at(register))
		if move.transposed {
			matrix.transpose()
		}
		for r := range matrix {
			a, at := w.access(race.Write, lanesOfRow(r)), move.row(w, m, r)
			w.touch(&a, at, matrix[r][:])
			copy(at.data(), matrix[r][:])
		}
	}
}

// loadByteMatrices decodes the ldmatrix that transposes 16 rows of 16 bytes, whose addresses are in 16 lanes.
// In the matrix's register i, lane 4r+c gets byte r+8i of rows 4c to 4c+3.
func (d *decoder) loadByteMatrices() {
	d.NeedsSM(100, true)
	d.requireVersion(8, 6)
	d.Need("trans")
	d.Need("b8")
	n, args := 2*int(d.Need("x1", "x2")[1]-'0'), d.args(2)
	move := &matrixMove{registers: each(args[0], n, d.dest, alu.B32, exact), rows: d.address(args[1], d.space())}
	d.aligned(func(w *warp) {
		var matrices [4]smallMatrix
		for row := range 8 * n {
			a, at := w.access(race.Read, 0x11111111<<(row/4%4)), move.row(w, row/8, row%8)
			w.touch(&a, at, nil)
			for column, b := range at.data() {
				matrices[row/16*2+column/8][column%8][row%16] = b
			}
		}
		for m, register := range move.registers {
			matrices[m].toRegister(w.at(register))
		}
	})
}

// transposeMatrix decodes movmatrix.
func (d *decoder) transposeMatrix() {
	d.Need("m8n8")
	d.Need("trans")
	d.Need("b16")
	args := d.args(2)
	src, dst := d.source(args[1], alu.B32, exact), d.dest(args[0], alu.B32, exact)
	d.aligned(func(w *warp) {
		var matrix smallMatrix
		matrix.fromRegister(w.at(src))
		matrix.transpose()
		matrix.toRegister(w.at(dst))
	})
}
