// Package csource assembles a C99 translation unit from constants, arrays and code, and leaves out what nothing uses.
package csource

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Definitions maps C identifiers to Go values. A number or a bool becomes a macro, and a slice of those a static array.
type Definitions map[string]any

// Unit is a translation unit in progress.
type Unit struct {
	definitions Definitions
	indices     map[any]int
	blocks      []string
}

// NewUnit returns an empty unit.
func NewUnit() *Unit { return &Unit{definitions: Definitions{}, indices: map[any]int{}} }

// Define adds macros and arrays, which precede all code. It replaces any of the same name.
func (u *Unit) Define(definitions Definitions) { maps.Copy(u.definitions, definitions) }

// Intern returns the index of key among the distinct keys so far, from which to make an identifier.
func (u *Unit) Intern(key any) int {
	if _, ok := u.indices[key]; !ok {
		u.indices[key] = len(u.indices)
	}
	return u.indices[key]
}

// AddCode appends declarations that are separated by blank lines, and contain none.
func (u *Unit) AddCode(code string) {
	u.blocks = append(u.blocks, strings.Split(strings.TrimSpace(strings.ReplaceAll(code, "\r\n", "\n")), "\n\n")...)
}

var (
	commentPattern    = regexp.MustCompile(`(?s)/\*.*?\*/`)
	identifierPattern = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	staticNamePattern = regexp.MustCompile(`(?m)^static [^(\[]*?(\w+)[(\[]`)
)

// listUsed returns the blocks and the names of the definitions that the blocks without static linkage depend on.
// An unused static declaration would cause a warning.
func (u *Unit) listUsed() (blocks, names []string) {
	owners := make([]string, len(u.blocks))
	blocksByOwner := map[string][]string{}
	for index, block := range u.blocks {
		code := commentPattern.ReplaceAllString(block, "")
		if match := staticNamePattern.FindStringSubmatch(code); match != nil {
			owners[index] = match[1]
		}
		blocksByOwner[owners[index]] = append(blocksByOwner[owners[index]], code)
	}
	isUsed := map[string]bool{}
	var markUsed func(name string)
	markUsed = func(name string) {
		if isUsed[name] {
			return
		}
		isUsed[name] = true
		for _, code := range blocksByOwner[name] {
			for _, identifier := range identifierPattern.FindAllString(code, -1) {
				markUsed(identifier)
			}
		}
	}
	markUsed("")
	for index, block := range u.blocks {
		if isUsed[owners[index]] {
			blocks = append(blocks, block)
		}
	}
	return blocks, slices.DeleteFunc(slices.Sorted(maps.Keys(u.definitions)), func(name string) bool { return !isUsed[name] })
}

// CountArrayBytes returns the memory of the arrays that the unit uses.
func (u *Unit) CountArrayBytes() (byteCount int) {
	_, names := u.listUsed()
	for _, name := range names {
		if v := reflect.ValueOf(u.definitions[name]); v.Kind() == reflect.Slice {
			_, size := chooseElementType(v)
			byteCount += size * max(v.Len(), 1)
		}
	}
	return byteCount
}

// CountCodeBytes returns the length of the code that the unit uses.
func (u *Unit) CountCodeBytes() int {
	blocks, _ := u.listUsed()
	return len(strings.Join(blocks, ""))
}

// Format returns the macros, the arrays and the code.
func (u *Unit) Format() []byte {
	const lineWidth = 140
	blocks, names := u.listUsed()
	var macros, arrays []byte
	for _, name := range names {
		v := reflect.ValueOf(u.definitions[name])
		if v.Kind() != reflect.Slice {
			macros = fmt.Appendf(macros, "#define %s (%s)\n", name, appendLiteral(nil, v))
			continue
		}
		elementType, _ := chooseElementType(v)
		lineStart := len(arrays)
		arrays = fmt.Appendf(arrays, "static const %s %s[%d] = {", elementType, name, max(v.Len(), 1))
		if v.Len() == 0 { // C has no empty arrays
			arrays = append(arrays, '0')
		}
		for index := range v.Len() {
			if len(arrays)-lineStart > lineWidth {
				arrays, lineStart = append(arrays, '\n'), len(arrays)
			}
			arrays = append(appendLiteral(arrays, v.Index(index)), ',')
		}
		arrays = append(bytes.TrimSuffix(arrays, []byte(",")), "};\n"...)
	}
	return slices.Concat(macros, []byte("\n"), arrays, []byte("\n"+strings.Join(blocks, "\n\n")+"\n"))
}

// chooseElementType returns the C type of a slice's elements and its size in bytes. Integers get the smallest type that holds them.
func chooseElementType(v reflect.Value) (name string, size int) {
	switch v.Type().Elem().Kind() {
	case reflect.Float64:
		return "double", 8
	case reflect.Float32:
		return "float", 4
	case reflect.Bool:
		return "uint8_t", 1
	}
	var greatest uint64
	for index := range v.Len() {
		switch element := v.Index(index); {
		case element.CanUint():
			greatest = max(greatest, element.Uint())
		case element.Int() < 0:
			return "int32_t", 4
		default:
			greatest = max(greatest, uint64(element.Int()))
		}
	}
	for size = 1; size < 8 && greatest>>(8*size) != 0; size *= 2 {
	}
	return fmt.Sprintf("uint%d_t", 8*size), size
}

// FormatDouble returns a C expression with exactly the value x.
func FormatDouble(x float64) string { return string(appendLiteral(nil, reflect.ValueOf(x))) }

func appendLiteral(text []byte, v reflect.Value) []byte {
	switch {
	case v.Kind() == reflect.Bool && v.Bool():
		return append(text, '1')
	case v.Kind() == reflect.Bool:
		return append(text, '0')
	case v.CanInt():
		return strconv.AppendInt(text, v.Int(), 10)
	case v.CanUint() && v.Uint() > math.MaxInt64:
		return fmt.Appendf(text, "%du", v.Uint())
	case v.CanUint():
		return strconv.AppendUint(text, v.Uint(), 10)
	case math.IsNaN(v.Float()):
		return append(text, "NAN"...)
	case math.IsInf(v.Float(), 1):
		return append(text, "INFINITY"...)
	case math.IsInf(v.Float(), -1):
		return append(text, "-INFINITY"...)
	}
	start := len(text)
	if text = strconv.AppendFloat(text, v.Float(), 'g', -1, v.Type().Bits()); !bytes.ContainsAny(text[start:], ".e") {
		text = append(text, ".0"...)
	}
	if v.Kind() == reflect.Float32 {
		text = append(text, 'f')
	}
	return text
}

// Collect returns the value of getEntry for each item, as an entry of [Definitions].
func Collect[T, E any](items []T, getEntry func(T) E) []E {
	entries := make([]E, len(items))
	for index, item := range items {
		entries[index] = getEntry(item)
	}
	return entries
}
