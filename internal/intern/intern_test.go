package intern

import (
	"runtime"
	"strconv"
	"testing"
	"unsafe"
)

func TestAValueIsSharedWhileItIsHeldAndThenForgotten(t *testing.T) {
	var table Table[[]string]
	get := func(text string) *[]string { return table.Get([]byte(text), func() []string { return []string{text} }) }
	held := get("held")
	for i := range 20 * smallestSweep {
		if text := strconv.Itoa(i); (*get(text))[0] != text {
			t.Fatalf("%s has the value of another text", text)
		}
		if i%smallestSweep == 0 {
			runtime.GC()
		}
	}
	if get("held") != held {
		t.Error("a value that is held was decoded again")
	}
	if len(table.values) > 3*smallestSweep {
		t.Errorf("the table has %d entries for one held value", len(table.values))
	}
}

func TestACommonTextStaysSharedAmongManyRareOnes(t *testing.T) {
	var texts Texts
	first := texts.Of("common")
	for i := range 5 * generationSize / entrySize {
		if texts.Of(strconv.Itoa(i)); i%1000 == 0 && unsafe.StringData(texts.Of("common")) != unsafe.StringData(first) {
			t.Fatalf("it was copied after %d others", i)
		}
	}
	if kept := len(texts.recent) + len(texts.older); kept > 2*generationSize/entrySize {
		t.Errorf("%d texts are kept", kept)
	}
}
