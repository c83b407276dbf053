package template

import "reflect"

// compareBytes is the charge for comparing two small values.
const compareBytes = 8

// costLinear suits a function that may read all of its arguments, if only to
// print them in an error, and whose result is at most a few times as large.
func costLinear(m *meter, args []reflect.Value) { m.weigh(args...) }

// costShallow suits a function that does not look into lists and dicts.
func costShallow(m *meter, args []reflect.Value) {
	for _, arg := range args {
		if concrete(arg).Kind() == reflect.String {
			m.read(length(arg))
		}
	}
}

// costCopy suits a function that copies elements without looking into them.
func costCopy(m *meter, args []reflect.Value) {
	size := 0.0
	for _, arg := range args {
		size += surface(arg)
		m.fit(size)
		m.readKeys(arg)
	}
	m.read(size / 2)
}

func costDict(m *meter, args []reflect.Value) {
	m.allocate(20 * slotBytes) // the smallest map
	var keys []reflect.Value
	for i := 0; i < len(args); i += 2 {
		keys = append(keys, args[i])
	}
	m.allocate(m.weigh(keys...).bytes)
}

func costSlice(m *meter, args []reflect.Value) { m.weigh(args[1:]...) }

func costPluck(m *meter, args []reflect.Value) { m.read(length(args[0]) * float64(len(args))) }

func costSort(m *meter, args []reflect.Value) { m.read(4 * m.weigh(args...).bytes) }

func costHas(m *meter, args []reflect.Value) { m.compare(args[0], length(args[1])) }

func costWithout(m *meter, args []reflect.Value) {
	costCopy(m, args[:1])
	for _, omitted := range args[1:] {
		m.compare(omitted, length(args[0]))
	}
}

// compare charges for comparing v with n other values.
func (m *meter) compare(v reflect.Value, n float64) {
	w := m.weigh(v)
	if w.slots == 1 {
		m.read(n * (compareBytes + length(v)/bytesPerStep))
	} else {
		m.read(n * w.bytes)
	}
}

func costDeepCopy(m *meter, args []reflect.Value) {
	w := m.weigh(args...)
	m.step(8 * w.slots)
	m.allocate(4 * w.bytes)
}

func costFromJSON(m *meter, args []reflect.Value) {
	m.read(8 * m.weigh(args...).bytes)
	m.allocate(64 * length(args[0])) // {"":{}} takes a map for five bytes
}

func costPrettyJSON(m *meter, args []reflect.Value) {
	m.allocate(m.weigh(args...).slots * 2 * MaxValueDepth) // indentation
}

// Decimal arithmetic is exact, so every operand can add hundreds of digits.
func costDecimal(m *meter, args []reflect.Value) {
	m.weigh(args...)
	n := float64(len(args))
	m.step(8 * n * n)
}

const versionSteps = 16

func costSemver(m *meter, args []reflect.Value) {
	version := args[len(args)-1]
	m.fitVersion(version.String())
	m.step(versionSteps + length(version))
	m.allocate(MaxVersionBytes)
	if len(args) == 2 {
		n := length(args[0])
		m.step(4*n + n*n/bytesPerStep)
	}
}
