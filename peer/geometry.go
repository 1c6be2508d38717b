package peer

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/gotile/gotile/internal/abi"
)

// A geometry is the size of a mailbox, on which all ranks agree.
type geometry struct{ ranks, channels int }

const (
	mostChannels, mostOverPCIe = 64, 8
	bytesAtAMeeting            = 256 << 10 // in the slots of one channel
	lineBytes                  = 128
)

func (m geometry) slotCount() int { return m.channels * 2 * m.ranks }
func (m geometry) slotBytes() int { return abi.AlignUp(max(bytesAtAMeeting/m.ranks, 1), lineBytes) }
func (m geometry) flagBytes() int { return abi.AlignUp((1+m.slotCount())*8, lineBytes) }
func (m geometry) bytes() int     { return m.flagBytes() + m.slotCount()*m.slotBytes() }

func (m geometry) overPCIe() geometry { return geometry{m.ranks, min(m.channels, mostOverPCIe)} }

// hostChannels is for cpu and sim, where cancelling skips blocks, and so could leave several channels out of step.
var hostChannels = 1

// channelsAmong leaves half of a GPU's multiprocessors free of waiting blocks, so that the ranks that share it can catch up.
func (g *Group) channelsAmong(cards []string) int {
	if cards[g.rank] == "" {
		return hostChannels
	}
	return min(max(g.device.Info().Multiprocessors/2/g.sharers(cards), 1), mostChannels)
}

// sharers counts the ranks on this one's GPU, itself included.
func (g *Group) sharers(cards []string) (n int) {
	for _, card := range cards {
		if card == cards[g.rank] {
			n++
		}
	}
	return n
}

// A process reaches a GPU through so many hardware queues. A stream whose kernel waits holds one, and so does a Free behind
// it; once all are held, no launch gets through. The driver reads the variable when it starts, and its default is 8.
const queuesVariable, mostQueues = "CUDA_DEVICE_MAX_CONNECTIONS", 32

func init() {
	if os.Getenv(queuesVariable) == "" && !launched() {
		os.Setenv(queuesVariable, strconv.Itoa(mostQueues))
	}
}

// shareCard has the first of a process's ranks on a GPU ready it for kernels that wait for each other.
func (g *Group) shareCard(cards []string) error {
	own, sharers := cards[g.rank], g.sharers(cards)
	if own == "" || sharers == 1 || slices.Index(cards, own) != g.rank {
		return nil
	}
	return cmp.Or(checkQueues(sharers), g.engine().GPU().ReserveStreams())
}

// checkQueues refuses more ranks of one process than a GPU can be sure to run at once.
func checkQueues(sharers int) error {
	queues, err := strconv.Atoi(os.Getenv(queuesVariable))
	if err != nil {
		queues = 8
	}
	if most := max(min(queues, mostQueues)/2, 1); sharers > most {
		return fmt.Errorf("%d ranks share a GPU, whose %d hardware queues serve %d: raise %s, up to %d, or make the ranks processes", sharers, min(queues, mostQueues), most, queuesVariable, mostQueues)
	}
	return nil
}
