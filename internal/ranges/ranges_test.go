package ranges

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFormat(t *testing.T) {
	if got := Format([]int{0, 1, 2, 5, 7, 8}); got != "0-2,5,7-8" {
		t.Errorf("got %q", got)
	}
}

func TestPickUndoesFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var all, some []int
		for i := range random.IntN(40) {
			if all = append(all, i); random.IntN(2) == 0 {
				some = append(some, i)
			}
		}
		if got, err := Pick(Format(some), all); err != nil || !slices.Equal(got, some) {
			t.Fatalf("%v came back as %v, %v", some, got, err)
		}
	}
}

func TestPickRefusesWhatIsNotInTheList(t *testing.T) {
	for _, text := range []string{"3", "0-3", "-1", "2-1", "1,1", "1,0", "a", "0,"} {
		if got, err := Pick(text, []string{"a", "b", "c"}); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
