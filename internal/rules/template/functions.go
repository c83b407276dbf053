package template

import (
	"fmt"
	"reflect"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// A function is one that templates may call.
type function struct {
	// build returns the Go function for one meter.
	build func(*meter) any
	// cost is called first.
	cost cost
	// shares is set if the result is not new memory.
	shares bool
}

// A cost charges for a call before it happens. Variadic arguments are spread.
type cost func(m *meter, args []reflect.Value)

// allowedFunctions lists every function by name, so that a new Sprig cannot
// bring in one whose cost nobody has thought about.
func allowedFunctions() map[string]function {
	plain := sprig.GenericFuncMap()
	plain["print"], plain["printf"], plain["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	plain["html"], plain["js"], plain["urlquery"] = template.HTMLEscaper, template.JSEscaper, template.URLQueryEscaper
	plain["keys"], plain["values"] = orderedKeys, orderedValues
	for _, name := range []string{"Base", "Clean", "Dir", "Ext", "IsAbs"} {
		// A rule must mean the same in the CLI on any system as on a Linux node.
		plain["os"+name] = plain[strings.ToLower(name[:1])+name[1:]]
	}

	all := map[string]function{}
	add := func(c cost, shares bool, names string) {
		for name := range strings.FieldsSeq(names) {
			for _, name := range []string{name, mustName(name)} {
				if f, ok := plain[name]; ok {
					all[name] = function{build: func(*meter) any { return f }, cost: c, shares: shares}
				}
			}
		}
	}
	add(costShallow, true, `default empty coalesce all any ternary first last get set unset hasKey dig
		typeOf typeIs typeIsLike kindOf kindIs plural`)
	add(costSlice, true, "slice")
	add(costHas, true, "has")
	for names, c := range map[string]cost{
		`hello abbrev abbrevboth trunc trim upper lower title untitle substr trimSuffix trimPrefix nospace
		initials swapcase snakecase camelcase kebabcase wrap contains hasPrefix hasSuffix quote squote cat
		sha1sum sha256sum sha512sum adler32sum toString toStrings atoi int int64 float64 toDecimal
		add1 add sub div mul mod biggest max min maxf minf ceil floor round duration durationRound
		toJson toRawJson deepEqual base dir clean ext isAbs osBase osDir osClean osExt osIsAbs
		b64enc b64dec b32enc b32dec decryptAES fail regexQuoteMeta urlParse urlJoin
		print println html js urlquery`: costLinear,
		"list tuple": func(*meter, []reflect.Value) {},
		"pick":       costShallow,
		"prepend rest initial reverse compact concat chunk keys values omit": costCopy,
		"add1f addf subf mulf divf": costDecimal,
		"split splitList splitn":    costSplit,
		"indent nindent":            costIndent,
		"trimAll trimall":           costTrim,
		"deepCopy":                  costDeepCopy,
		"dict":                      costDict,
		"fromJson":                  costFromJSON,
		"join":                      costJoin,
		"pluck":                     costPluck,
		"printf":                    costPrintf,
		"repeat":                    costRepeat,
		"replace":                   costReplace,
		"semver semverCompare":      costSemver,
		"seq":                       costSeq,
		"sortAlpha":                 costSort,
		"toPrettyJson":              costPrettyJSON,
		"until":                     costUntil,
		"untilStep":                 costUntilStep,
		"without":                   costWithout,
		"wrapWith":                  costWrapWith,
	} {
		add(c, false, names)
	}
	addCollections(all, plain)
	addRegexps(all)
	return all
}

// mustName is the name of the variant that Sprig has of some functions.
func mustName(name string) string {
	return "must" + strings.ToUpper(name[:1]) + name[1:]
}

// refusedFunctions gives the reason for each function that Parse refuses.
func refusedFunctions() map[string]string {
	refused := map[string]string{}
	for reason, names := range map[string]string{
		"it works with the clock or the time zone, so labels would change from pass to pass": `now ago date
			dateInZone date_in_zone dateModify date_modify mustDateModify must_date_modify htmlDate
			htmlDateInZone toDate mustToDate unixEpoch`,
		"its result is random, so labels would change from pass to pass": `randAlpha randAlphaNum randAscii
			randNumeric randInt randBytes uuidv4 shuffle bcrypt htpasswd encryptAES genPrivateKey genCA
			genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`,
		"its result depends on the machine that runs the rule": "env expandenv getHostByName",
		"it is too costly to run for every node":               "derivePassword buildCustomCert",
	} {
		for name := range strings.FieldsSeq(names) {
			refused[name] = reason
		}
	}
	return refused
}

// bind returns the function, with its own signature, charging m for each call.
func (f function) bind(name string, m *meter) any {
	inner := reflect.ValueOf(f.build(m))
	variadic := inner.Type().IsVariadic()
	return reflect.MakeFunc(inner.Type(), func(args []reflect.Value) (results []reflect.Value) {
		m.function = name
		m.step(hookSteps)
		if variadic {
			f.cost(m, spread(args))
			results = inner.CallSlice(args)
		} else {
			f.cost(m, args)
			results = inner.Call(args)
		}
		if !f.shares {
			size := surface(results[0])
			m.fit(size)
			m.allocate(size)
			m.read(size / 4)
		}
		m.function = ""
		return results
	}).Interface()
}

func spread(args []reflect.Value) []reflect.Value {
	fixed, rest := args[:len(args)-1], args[len(args)-1]
	all := append(make([]reflect.Value, 0, len(fixed)+rest.Len()), fixed...)
	for i := range rest.Len() {
		all = append(all, rest.Index(i))
	}
	return all
}
