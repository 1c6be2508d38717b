package main

// awkwardRows are shapes that suit the hardware less. They show where speed falls off, and have no goals.
func awkwardRows(z sizer) (rows []row) {
	for _, size := range [][3]int{{1536, 1536, 1536}, {3072, 3072, 3072}, {256, 256, 32768}, {4096, 4096, 4094}, {4096, 4096, 4095}} {
		rows = append(rows, sizedMatMulRow(z, size))
	}
	n := z.of(4096)
	rows = append(rows, matMulRow[float32, float32]("float32", "nn", n, n, n),
		attentionRow(z, [4]int{32, 16, 512, 128}, "causal"), attentionRow(z, [4]int{4, 8, 4096, 256}, "full"),
		decodeRow(z, "decode-one", [4]int{1, 8, 32768, 128}))
	for i, r := range rows {
		library := r.goals[len(r.goals)-1].against
		rows[i].name, rows[i].goals = "awkward/"+r.name, []goal{{library, 0}}
	}
	return rows
}
