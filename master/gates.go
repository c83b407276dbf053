package master

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// FeatureGates are NFD's feature gates.
type FeatureGates struct {
	DisableAutoPrefix   bool
	NodeFeatureGroupAPI bool
}

func (g FeatureGates) String() string {
	return fmt.Sprintf("DisableAutoPrefix=%t,NodeFeatureGroupAPI=%t", g.DisableAutoPrefix, g.NodeFeatureGroupAPI)
}

// Set reads "A=true,B=false", and leaves the other gates as they are.
func (g *FeatureGates) Set(text string) error {
	nodeFeatureAPI := true
	gates := map[string]*bool{
		"DisableAutoPrefix": &g.DisableAutoPrefix, "NodeFeatureGroupAPI": &g.NodeFeatureGroupAPI, "NodeFeatureAPI": &nodeFeatureAPI,
	}
	for pair := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		gate := gates[strings.TrimSpace(name)]
		if gate == nil {
			return fmt.Errorf("unknown feature gate %q (valid: DisableAutoPrefix, NodeFeatureAPI, NodeFeatureGroupAPI)", name)
		}
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("feature gate %s needs =true or =false", name)
		}
		*gate = on
	}
	if !nodeFeatureAPI {
		return errors.New("feature gate NodeFeatureAPI cannot be turned off")
	}
	return nil
}
