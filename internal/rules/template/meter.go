package template

import "fmt"

// The limits of one template and of one run of it.
const (
	// MaxTextBytes limits the text of a template.
	MaxTextBytes = 64 << 10
	// MaxSteps limits time. A step is about one word of the template
	// evaluated, or 32 bytes read by a function.
	MaxSteps = 2_000_000
	// MaxMemoryBytes limits the sum of all values that functions build.
	MaxMemoryBytes = 64 << 20
	// MaxValueBytes limits one string, list or dict. A part that occurs twice
	// counts twice.
	MaxValueBytes = 4 << 20
	// MaxOutputBytes limits the output, white space included.
	MaxOutputBytes = 4 << 20
	// MaxNesting limits how deep blocks, parentheses and template calls nest.
	// A range counts as ten levels.
	MaxNesting = 1000
	// MaxValueDepth limits how deep lists and dicts nest.
	MaxValueDepth = 100
	// MaxVersionBytes limits the text of a semantic version.
	MaxVersionBytes = 256
)

const (
	bytesPerStep = 32
	maxWork      = MaxSteps * bytesPerStep
	// slotBytes is the size of a list element, or of a key or value of a dict.
	slotBytes = 16
)

type limitError string

func (e limitError) Error() string { return string(e) }

// A meter holds the state of one run. Past a limit its methods panic, which
// text/template turns into the error of the calling function. Amounts are
// floats so that products of a template's numbers cannot overflow.
type meter struct {
	work     float64 // in bytes read
	memory   float64
	nesting  int
	function string // the one being called, if any
	output   []byte
	patterns map[string]*pattern
	lists    map[*any][]any // see push
}

func (m *meter) reset() {
	const keptOutputBytes = 64 << 10
	output := m.output[:0]
	if cap(output) > keptOutputBytes {
		output = nil
	}
	*m = meter{output: output}
}

func (m *meter) exceed(format string, limit int) {
	message := "over the " + fmt.Sprintf(format, limit)
	if m.function != "" {
		message = m.function + ": " + message
	}
	panic(limitError(message))
}

func (m *meter) step(n float64) { m.read(n * bytesPerStep) }

func (m *meter) read(bytes float64) {
	if m.work += bytes; m.work > maxWork {
		m.exceed("time limit of %d steps", MaxSteps)
	}
}

func (m *meter) allocate(bytes float64) {
	if m.memory += bytes; m.memory > MaxMemoryBytes {
		m.exceed("memory limit of %d bytes", MaxMemoryBytes)
	}
}

// fit checks that a value of this size may exist.
func (m *meter) fit(bytes float64) {
	if bytes > MaxValueBytes {
		m.exceed("value size limit of %d bytes", MaxValueBytes)
	}
}

func (m *meter) fitVersion(text string) {
	if len(text) > MaxVersionBytes {
		m.exceed("version size limit of %d bytes", MaxVersionBytes)
	}
}

// Write collects the output of the run.
func (m *meter) Write(p []byte) (int, error) {
	if len(m.output)+len(p) > MaxOutputBytes {
		return 0, limitError(fmt.Sprintf("over the output limit of %d bytes", MaxOutputBytes))
	}
	m.output = append(m.output, p...)
	return len(p), nil
}
