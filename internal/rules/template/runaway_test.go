package template

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type runaway struct{ name, text, limit string }

func runaways() []runaway {
	const (
		big    = `{{$s := repeat 1000000 "a"}}`
		cyclic = `{{$v := dict}}{{$_ := set $v "v" $v}}`
		shared = `{{$v := list 1}}{{range 60}}{{$v = list $v $v}}{{end}}`
	)
	cases := []runaway{
		{"repeat", `{{repeat 2000000000 "ab"}}`, "value size"},
		{"until", `{{until -2000000000}}`, "value size"},
		{"untilStep", `{{untilStep 0 2000000000 2}}`, "value size"},
		{"untilStep wraps", `{{untilStep 9223372036854775806 9223372036854775807 2}}`, "value size"},
		{"seq", `{{seq 2000000000}}`, "value size"},
		{"seq down", `{{seq 0 -1 -2000000000}}`, "value size"},
		{"indent", `{{indent 2000000000 ""}}`, "value size"},
		{"nindent", `{{repeat 100000 "\n" | nindent 100000}}`, "value size"},
		{"printf width", `{{printf "%999999d" (until 10000)}}`, "value size"},
		{"printf star", `{{printf "%*d" 999999 (until 10000)}}`, "value size"},
		{"printf index", big + `{{printf (repeat 10000 "%[1]s") $s}}`, "value size"},
		{"empty range", `{{range 1000000000}}{{end}}`, "time"},
		{"nested range", `{{range 9999}}{{range 9999}}{{continue}}{{end}}{{end}}`, "time"},
		{"long body", `{{range 9999}}{{if 1}}` + strings.Repeat(`{{$a := 1}}`, 5000) + `{{end}}{{end}}`, "time"},
		{"sorting keys", `{{$d := split "" (repeat 9999 "a")}}{{range 9999}}{{range $d}}{{break}}{{end}}{{end}}`, "time"},
		{"recursion", `{{define "a"}}{{range 1}}{{template "a"}}{{end}}{{end}}{{template "a"}}`, "nesting"},
		{"forking", `{{define "a"}}{{if .}}{{template "a" sub . 1}}{{template "a" sub . 1}}{{end}}{{end}}{{template "a" 60}}`, "time"},
		{"deep blocks", strings.Repeat("{{if 1}}", 2000) + strings.Repeat("{{end}}", 2000), "nesting"},
		{"output", `{{range 100000}}` + strings.Repeat(" ", 1000) + `{{end}}`, "output"},
		{"doubling string", `{{$s := "a"}}{{range 99}}{{$s = print $s $s}}{{end}}`, "value size"},
		{"doubling list", `{{$l := list 1}}{{range 99}}{{$l = concat $l $l}}{{end}}`, "value size"},
		{"doubling dict", `{{$d := dict}}{{range 99}}{{$d = deepCopy (dict "a" $d "b" $d)}}{{end}}`, "time"},
		{"hoarding", `{{$l := list}}{{range 999}}{{$l = list $l (repeat 1000000 "a")}}{{end}}`, "memory"},
		{"comparing", big + `{{range 99999}}{{if eq $s $s}}{{end}}{{end}}`, "time"},
		{"hashing", big + `{{range 99999}}{{$_ := index $ $s}}{{end}}`, "time"},
		{"replace", big + `{{replace "" $s $s}}`, "value size"},
		{"join", big + `{{join $s (until 9999)}}`, "value size"},
		{"wrapWith", big + `{{wrapWith 1 $s $s}}`, "value size"},
		{"split", big + `{{split "" $s}}`, "value size"},
		{"trimAll", big + `{{trimAll (print (repeat 99999 "é") "a") $s}}`, "time"},
		{"fromJson", `{{fromJson (repeat 3000000 "[")}}`, "memory"},
		{"regex input", big + `{{regexMatch "(a?){1000}b" $s}}`, "time"},
		{"regex rescans", `{{regexFindAll "a*b|a" (repeat 99999 "a") -1}}`, "time"},
		{"regex replacement", big + `{{regexReplaceAll "a" $s $s}}`, "value size"},
		{"regex groups", big + `{{regexReplaceAll ".*" $s (repeat 9999 "$0")}}`, "value size"},
		{"regex program", `{{regexMatch (repeat 2000 "a{1000}") ""}}`, "time"},
		{"regex classes", `{{regexMatch (repeat 2000 "(?i)[b-\\x{1e942}]") ""}}`, "time"},
		{"uniq", `{{uniq (until 99999)}}`, "time"},
		{"without", `{{without (until 99999)` + strings.Repeat(" -1", 9999) + `}}`, "time"},
		{"decimals", `{{mulf` + strings.Repeat(" 1e300", 9999) + `}}`, "time"},
		{"version", big + `{{(semver "1.0.0").SetMetadata $s}}`, "version size"},
	}
	for _, use := range []string{
		"$v", "print $v", "eq $v $v", "$v | ne $v", "toJson $v", "deepCopy $v", "deepEqual $v $v", "int $v",
		"dict $v 1", "has $v (list $v)", "slice (list 1) $v", "html $v", `merge (dict) (dict "v" $v)`,
	} {
		cases = append(cases,
			runaway{"cyclic " + use, cyclic + "{{" + use + "}}", "value depth"},
			runaway{"shared " + use, shared + "{{" + use + "}}", "value size"})
	}
	return cases
}

func TestMergeDoesNotFollowACycleOfItsOwnMaking(t *testing.T) {
	got, err := run(`{{$a := dict "k" 1}}a={{merge $a (dict "x" $a) $a | toJson}}`, nil)
	if want := `{"k":1,"x":{"k":1}}`; err != nil || got["a"] != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func BenchmarkRunaway(b *testing.B) {
	for _, c := range runaways() {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := run(c.text, nil); err == nil {
					b.Fatal("no error")
				}
			}
		})
	}
}

func FuzzRun(f *testing.F) {
	for _, text := range ordinary() {
		f.Add(text)
	}
	for _, c := range runaways() {
		if strings.HasPrefix(c.limit, "value") && !strings.HasPrefix(c.name, "shared") {
			f.Add(c.text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		tmpl, err := Parse(text)
		if err != nil {
			return
		}
		data := node(2, 2)
		first, firstErr := tmpl.Run(data)
		second, secondErr := tmpl.Run(data)
		if !cmp.Equal(first, second) || fmt.Sprint(firstErr) != fmt.Sprint(secondErr) {
			t.Errorf("first %v, %v; then %v, %v", first, firstErr, second, secondErr)
		}
		if diff := cmp.Diff(node(2, 2), data); diff != "" {
			t.Errorf("data changed: %s", diff)
		}
	})
}
