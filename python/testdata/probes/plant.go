package probes

import (
	"encoding/json"
	"os"

	"github.com/gotile/gotile/internal/selftest"
)

// test_selftest.py plants its mistakes through this.
func init() { json.Unmarshal([]byte(os.Getenv("GOTILE_TEST_PLANT")), &selftest.Planted) }
