package kube

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// A short list that passed for a whole one would make reports look deleted.
func TestAPageThatIsCutAnywhereIsAnError(t *testing.T) {
	const page = `{"apiVersion":"v","items":[{"metadata":{"name":"a"},"spec":{"labels":{"x":"y"}}},{"metadata":{"name":"b"}}],` +
		`"kind":"k","metadata":{"continue":"next","resourceVersion":"7"}}`
	bodies := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(<-bodies)) }))
	defer server.Close()
	client, err := NewClient(&rest.Config{Host: server.URL}, "test")
	if err != nil {
		t.Fatal(err)
	}
	read := func(body string) (names []string, position metav1.ListMeta, err error) {
		bodies <- body
		position, err = client.RawReports().Page(t.Context(), metav1.ListOptions{}, func(r *RawReport) { names = append(names, r.Name) })
		return names, position, err
	}
	if names, position, err := read(page); err != nil || !slices.Equal(names, []string{"a", "b"}) || position.Continue != "next" || position.ResourceVersion != "7" {
		t.Errorf("the whole page gives %v, %+v, %v", names, position, err)
	}
	for length := range len(page) {
		if _, _, err := read(page[:length]); err == nil {
			t.Errorf("%s passes for a page", page[:length])
		}
	}
	for _, body := range []string{"null", "{}", `"text"`} {
		if _, _, err := read(body); err == nil {
			t.Errorf("%s passes for a page", body)
		}
	}
}
