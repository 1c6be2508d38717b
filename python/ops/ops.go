// Package gotile_ops is package ops for PyTorch. This file lists the instances of each function that
// dtypes choose among, and the Python files allocate the results and say the gradients. To build the wheel:
//
//	go run ./cmd/gotile export --python ./python/ops
package gotile_ops

import (
	"github.com/gotile/gotile/ops"
	"github.com/gotile/gotile/tile"
)

type (
	bf16 = tile.BF16
	f16  = tile.F16
	f32  = float32
	f64  = float64
	fp8  = tile.E4M3
)

// The functions of rows.py.
var (
	Softmax           = []any{ops.Softmax[bf16], ops.Softmax[f16], ops.Softmax[f32], ops.Softmax[f64]}
	SoftmaxBackward   = []any{ops.SoftmaxBackward[bf16], ops.SoftmaxBackward[f16], ops.SoftmaxBackward[f32], ops.SoftmaxBackward[f64]}
	RMSNorm           = []any{ops.RMSNorm[bf16], ops.RMSNorm[f16], ops.RMSNorm[f32], ops.RMSNorm[f64]}
	RMSNormBackward   = []any{ops.RMSNormBackward[bf16], ops.RMSNormBackward[f16], ops.RMSNormBackward[f32], ops.RMSNormBackward[f64]}
	LayerNorm         = []any{ops.LayerNorm[bf16], ops.LayerNorm[f16], ops.LayerNorm[f32], ops.LayerNorm[f64]}
	LayerNormBackward = []any{ops.LayerNormBackward[bf16], ops.LayerNormBackward[f16], ops.LayerNormBackward[f32], ops.LayerNormBackward[f64]}
	CrossEntropy      = []any{
		ops.CrossEntropy[bf16, f32, int64], ops.CrossEntropy[f16, f32, int64], ops.CrossEntropy[f32, f32, int64], ops.CrossEntropy[f64, f64, int64],
	}
)

// The functions of products.py.
var (
	MatMul = []any{
		ops.MatMul[bf16, bf16], ops.MatMul[f16, f16], ops.MatMul[f32, f32], ops.MatMul[f64, f64],
		ops.MatMul[bf16, f32], ops.MatMul[f16, f32], ops.MatMul[fp8, bf16], ops.MatMul[fp8, f32], ops.MatMul[int8, int32],
	}
	GroupedMatMul        = []any{ops.GroupedMatMul[bf16, bf16], ops.GroupedMatMul[f16, f16], ops.GroupedMatMul[f32, f32], ops.GroupedMatMul[fp8, bf16]}
	RaggedMatMul         = []any{ops.RaggedMatMul[bf16], ops.RaggedMatMul[f16], ops.RaggedMatMul[f32]}
	RaggedMatMulBackward = []any{ops.RaggedMatMulBackward[bf16], ops.RaggedMatMulBackward[f16], ops.RaggedMatMulBackward[f32]}
	Copy                 = []any{
		ops.Copy[bf16, bf16], ops.Copy[f16, f16], ops.Copy[f32, f32], ops.Copy[fp8, fp8],
		ops.Copy[bf16, f32], ops.Copy[f16, f32], ops.Copy[fp8, f32], ops.Copy[fp8, bf16], ops.Copy[fp8, f16],
		ops.Copy[f32, bf16], ops.Copy[f32, f16], ops.Copy[f32, fp8], ops.Copy[bf16, fp8], ops.Copy[f16, fp8],
	}
)

// The functions of attentions.py and linear.py.
var (
	Attention         = []any{attention[bf16, bf16], attention[f16, f16], attention[f32, f32], attention[fp8, bf16]}
	AttentionBackward = []any{attentionBackward[bf16], attentionBackward[f16], attentionBackward[f32]}
	PagedAttention    = []any{
		ops.PagedAttention[bf16, bf16], ops.PagedAttention[f16, f16], ops.PagedAttention[f32, f32], ops.PagedAttention[bf16, fp8], ops.PagedAttention[f16, fp8],
	}
	LatentAttention = []any{ops.LatentAttention[bf16], ops.LatentAttention[f16], ops.LatentAttention[f32]}
	LinearAttention = []any{ops.LinearAttention[bf16], ops.LinearAttention[f16], ops.LinearAttention[f32]}
)

// The functions of experts.py and sampling.py.
var (
	Route            = []any{ops.Route[bf16], ops.Route[f16], ops.Route[f32]}
	MixtureOfExperts = []any{ops.MixtureOfExperts[bf16], ops.MixtureOfExperts[f16], ops.MixtureOfExperts[f32]}
	Sample           = []any{ops.Sample[int64, bf16], ops.Sample[int64, f16], ops.Sample[int64, f32]}
)

// The functions of quantized.py.
var (
	Int4MatMul               = []any{ops.Int4MatMul[bf16], ops.Int4MatMul[f16]}
	MXFP4MatMul              = ops.MXFP4MatMul
	BlockScaledMatMul        = ops.BlockScaledMatMul[fp8, bf16]
	GroupedBlockScaledMatMul = ops.GroupedBlockScaledMatMul[fp8, bf16]
	ScaledMatMul             = []any{
		ops.ScaledMatMul[fp8, tile.E8M0, bf16], ops.ScaledMatMul[tile.E2M1x2, tile.E8M0, bf16], ops.ScaledMatMul[tile.E2M1x2, fp8, bf16],
	}
)
