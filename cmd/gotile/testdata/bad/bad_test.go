package bad

import "github.com/gotile/gotile/tile"

type inTest struct{ single }

func (inTest) Run(tile.Block) {
	select {} // want cannot use select
}
