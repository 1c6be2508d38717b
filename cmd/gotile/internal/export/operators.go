package export

import (
	"bytes"
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/gotile/gotile/cmd/gotile/internal/kernels"
)

// operators returns operators.py, which registers the functions with PyTorch.
func operators(functions []*function) []byte {
	var body, gradients bytes.Buffer
	for i, f := range functions {
		if f.operator == nil {
			continue
		}
		writeOperator(&body, i, f)
		if backward := f.operator.backward; backward != nil {
			fmt.Fprintf(&gradients, "_operators.differentiate(%s, [%s], %s, [%s])\n",
				f.name(), quoted(f.operator.results, func(r result) string { return r.name }),
				backward.name(), quoted(backward.operator.results, func(r result) string { return gradientOf(f, r.name) }))
		}
	}
	return slices.Concat([]byte(generated+"# fmt: off\n# ruff: noqa\n"+`"""The package's functions as PyTorch operators."""

import torch as _torch

from ._runtime import invoke as _invoke
from ._runtime import operators as _operators
`), body.Bytes(), []byte("\n\n"), gradients.Bytes())
}

// quoted lists the Python names of some fields, as strings.
func quoted[T any](list []T, name func(T) string) string {
	var names []string
	for _, each := range list {
		names = append(names, fmt.Sprintf("%q", parameterName(name(each))))
	}
	return strings.Join(names, ", ")
}

func writeOperator(b *bytes.Buffer, number int, f *function) {
	o := f.operator
	var required, optional, body, results []string
	first := ""
	for _, v := range o.inputs(f) {
		name, annotation := parameterName(v.Name()), schemaType(v.Type())
		_, zero := annotate(v.Type())
		if o.needed[v.Name()] {
			first = cmp.Or(first, name)
		}
		switch {
		case o.needed[v.Name()], holdsTensors(v.Type()) && !isArray(v.Type()):
			required = append(required, name+": "+annotation)
		case isArray(v.Type()):
			required = append(required, name+": "+annotation+" | None")
		case zero == "None":
			optional = append(optional, name+": "+annotation+" | None = None")
		default:
			optional = append(optional, name+": "+annotation+" = "+zero)
		}
	}
	for _, r := range o.results {
		name := parameterName(r.name)
		if r.dtype == "" {
			r.dtype = name + "_dtype"
			required = append(required, r.dtype+": _torch.dtype")
		}
		body, results = append(body, fmt.Sprintf("%s = %s.new_empty([%s], dtype=%s)", name, first, strings.Join(r.shape, ", "), r.dtype)), append(results, name)
	}
	body = append(body, fmt.Sprintf("_invoke(~%d, (%s))", number, strings.Join(f.values(), " ")))
	returned := "None"
	if results != nil {
		body, returned = append(body, "return "+strings.Join(results, ", ")), "_torch.Tensor"
	}
	if len(results) > 1 {
		returned = "tuple[" + strings.Join(slices.Repeat([]string{returned}, len(results)), ", ") + "]"
	}
	fmt.Fprintf(b, "\n\n@_operators.operator(%s)\ndef %s(%s) -> %s:\n%s    %s\n", quoted(o.written, func(name string) string { return name }),
		f.name(), strings.Join(append(required, optional...), ", "), returned, docstring(f.doc.Text(), "    "), strings.Join(body, "\n    "))
}

// schemaType returns the annotation from which PyTorch infers an argument's type, or "" if it has none for t.
func schemaType(t types.Type) string {
	annotation, _ := annotate(t)
	annotation = strings.TrimSuffix(annotation, " | None")
	if _, generic := types.Unalias(t).(*types.TypeParam); generic {
		return "_torch.types.Number"
	} else if element, ok := strings.CutPrefix(annotation, "_abc.Sequence["); ok && slices.Contains([]string{"Tensor]", "int]", "float]", "bool]"}, element) {
		annotation = "list[" + element
	} else if !slices.Contains([]string{"Tensor", "int", "float", "bool", "str"}, annotation) {
		return ""
	}
	return strings.Replace(annotation, "Tensor", "_torch.Tensor", 1)
}

func isArray(t types.Type) bool { return kernels.TileName(t) == "Array" }

func holdsTensors(t types.Type) bool {
	annotation, _ := annotate(t)
	return strings.Contains(annotation, "Tensor")
}
