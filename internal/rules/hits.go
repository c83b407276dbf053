package rules

import (
	"cmp"
	"slices"
)

// hits collects the elements that a term matched, for templates. A nil *hits collects nothing.
type hits []map[string]string

func (h *hits) add(element map[string]string) {
	if h != nil {
		*h = append(*h, element)
	}
}

// addNamed adds an element of a flag or attribute feature, once for each of the two that it is a hit in.
func (h *hits) addNamed(name, value string, asFlag, asAttribute bool) {
	if h != nil && asFlag {
		h.add(map[string]string{"Name": name})
	}
	if h != nil && asAttribute {
		h.add(map[string]string{"Name": name, "Value": value})
	}
}

func (h *hits) count() int {
	if h == nil {
		return 0
	}
	return len(*h)
}

func (h *hits) dropFrom(start int) {
	if h != nil {
		*h = (*h)[:start]
	}
}

func (h *hits) sortFrom(start int) {
	if h != nil {
		slices.SortStableFunc((*h)[start:], func(a, b map[string]string) int { return cmp.Compare(a["Name"], b["Name"]) })
	}
}
