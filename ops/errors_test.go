package ops_test

import (
	"strings"
	"testing"

	"github.com/gotile/gotile"
	"github.com/gotile/gotile/gotiletest"
	"github.com/gotile/gotile/mathf"
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

func TestErrorsShowTheShapes(t *testing.T) {
	dev := gotiletest.Open(t, "cpu")
	type array = tile.Array[float32]
	of := func(shape ...int) array { return gotiletest.New[float32](t, dev, shape...) }
	list := func(arrays ...array) []array { return arrays }
	square, o := of(4, 4), ops.AttentionOptions{}
	for want, err := range map[string]error{
		"c is [2 3], a is [2 4] and b is [5 3]": ops.MatMul(dev, of(2, 3), of(2, 4), of(5, 3)),
		"a is [2 4 4]":                          ops.MatMul(dev, of(3, 4, 4), of(2, 4, 4), square),
		"c is [4 1], a is [4 4] and b is [4]":   ops.MatMul(dev, of(4, 1), square, of(4)),
		"c is [], a is [4] and b is [5]":        ops.MatMul(dev, of(), of(4), of(5)),
		"b is a zero Array":                     ops.MatMul(dev, of(4, 4), square, array{}),
		"ops.MatMul: c overlaps a":              ops.MatMul(dev, square, square, of(4, 4)),
		"c has 1 arrays, a has 0":               ops.GroupedMatMul(dev, list(square), list(), list()),
		"b is [4] (group 1)":                    ops.GroupedMatMul(dev, list(of(4, 4), of(4, 4)), list(square, square), list(square, of(4))),
		"key is [1 2 5 8]":                      ops.Attention(dev, of(1, 3, 4, 8), of(1, 3, 4, 8), of(1, 2, 5, 8), of(1, 2, 5, 8), o),
		"query is [4 4]":                        ops.Attention(dev, of(4, 4), square, square, square, o),
		"out is [4 5] and x is [4 4]":           ops.Softmax(dev, of(4, 5), square),
		"out is [] and x is []":                 ops.Softmax(dev, of(), of()),
		"weight must be [4], but it is [5]":     ops.RMSNorm(dev, square, square, of(5), eps),
		"bias must be [4], but it is [1 4]":     ops.LayerNorm(dev, square, square, of(4), of(1, 4), eps),
		"dOut is [4] and out is [4 4]":          ops.SoftmaxBackward(dev, of(4, 4), of(4), square),
		"dBias must be [4], but it is [5]":      ops.LayerNormBackward(dev, of(4, 4), of(4), of(5), square, square, of(4), eps),
		"dWeight overlaps x":                    ops.RMSNormBackward(dev, of(4, 4), square.Index(0, 0), of(4, 4), square, of(4), eps),
		"loss is [4] and targets is [3]":        ops.CrossEntropy(dev, of(4), array{}, array{}, square, gotiletest.New[int32](t, dev, 3), 0),
		"dLoss is a zero Array":                 ops.CrossEntropy(dev, of(4), square, array{}, square, gotiletest.New[int32](t, dev, 4), 0),
		"dst is [] and src is a zero Array":     ops.Copy(dev, of(), array{}),
		"Scale must be finite, but it is NaN":   ops.Attention(dev, of(0, 1, 1, 1), of(0, 1, 1, 1), of(0, 1, 1, 1), of(0, 1, 1, 1), ops.AttentionOptions{Scale: mathf.NaN()}),
		"Scale must be finite, but it is -Inf":  ops.Attention(dev, of(1, 1, 1, 1), of(1, 1, 1, 1), of(1, 1, 1, 1), of(1, 1, 1, 1), ops.AttentionOptions{Scale: mathf.Inf(-1)}),
		"not negative, but it is -1":            ops.RMSNorm(dev, square, square, of(4), -1),
		"not negative, but it is NaN":           ops.LayerNorm(dev, square, square, of(4), of(4), mathf.NaN()),
		"not negative, but it is +Inf":          ops.LayerNorm(dev, square, square, of(4), of(4), mathf.Inf(1)),
		"the device was not opened":             ops.MatMul(new(gotile.Device), of(4, 4), square, square),
		"dst has a stride of 0 along axis 0":    ops.Copy(dev, of(4).Broadcast(4, 4), square),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
