package main

import (
	"testing"

	"github.com/gotile/gotile/internal/ranktest"
)

func TestMain(m *testing.M) { ranktest.Main(m, main) }

func TestRanks(t *testing.T) { ranktest.Example(t, run) }
