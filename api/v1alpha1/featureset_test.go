package v1alpha1

import "testing"

func TestNamesAreStableAndTellContentsApart(t *testing.T) {
	name := func(elements map[string]string) string { return FeatureSetSpec{"kernel.config", elements}.Name() }
	// printf '2:HZ3:2503:X861:y' | sha256sum
	if got, want := name(map[string]string{"X86": "y", "HZ": "250"}), "kernel.config-a652238f50e9db26e995625f8748b71c"; got != want {
		t.Errorf("the name is %s, and stored objects are called %s", got, want)
	}
	if name(map[string]string{"A": "1:B"}) == name(map[string]string{"A1:": "B"}) {
		t.Error("the border between a key and its value does not count")
	}
}
