package toolstest

import (
	"hash/crc32"
	"os"
)

// Share gives one case in so many a sim device of one of the targets that gotiletest leaves out by default,
// since there is no time to run all on all. It gives none where the environment chooses the devices.
func Share(name string, oneIn int) []string {
	others := []string{"sim:sm_86", "sim:sm_89", "sim:sm_89", "sim:sm_100a", "sim:sm_100a", "sim:sm_103a", "sim:sm_120a", "sim:sm_120a", "sim:sm_120a", "sim:sm_121a"}
	i := int(crc32.ChecksumIEEE([]byte(name)) % uint32(oneIn*len(others)))
	if i >= len(others) || os.Getenv("GOTILE_DEVICE")+os.Getenv("GOTILE_TARGETS") != "" {
		return nil
	}
	return others[i : i+1]
}
