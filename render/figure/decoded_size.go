package figure

import (
	"bufio"
	"fmt"
	"io"
	"reflect"

	"bellmesh/render"
)

// maxDecodedBytes bounds the memory of a decoded storedFigure.
const maxDecodedBytes = 2 * maxRecipeBytes

var errTooLarge = fmt.Errorf("a PNG holds at most %d MB of plotted data", maxRecipeBytes>>20)

// checkDecodedSize scans a recipe's gob stream without retaining it, and returns errTooLarge if decoding would exceed
// maxDecodedBytes. The stream's length is no bound: an empty panel is one byte of gob, and hundreds in memory.
func checkDecodedSize(gob io.Reader) error {
	limited := &io.LimitedReader{R: gob, N: maxRecipeBytes + 1}
	s := &gobScanner{reader: bufio.NewReader(limited), types: map[int64]wireType{}, remainingBytes: maxDecodedBytes}
	for s.err == nil {
		s.readUint() // message length, which the decoder verifies
		if id := s.readInt(); id < 0 {
			s.readTypeDefinition(-id)
		} else {
			s.scanValue(id, reflect.TypeFor[storedFigure](), 0)
			break
		}
	}
	if s.err != nil {
		return s.err
	}
	if _, err := io.Copy(io.Discard, s.reader); err != nil || limited.N == 0 { // zlib verifies its checksum at EOF
		return errCorrupt
	}
	return nil
}

// gobScanner parses the wire format of encoding/gob. After the first error, all numbers read as 0.
type gobScanner struct {
	reader         *bufio.Reader
	types          map[int64]wireType
	remainingBytes uint64 // memory budget for the decoded value
	err            error
}

// wireType is a type definition in the stream.
type wireType struct {
	kind   int
	elem   int64
	fields []wireField
}

type wireField struct {
	name string
	id   int64
}

// Gob's codes for the kinds of type definition that a recipe uses, and the IDs of its predefined types.
const (
	sliceKind, structKind, encoderKind = 1, 2, 4 // 0 is an array
	boolID, floatID, bytesID, stringID = 1, 4, 5, 6
)

// maxSchemaCount bounds the number of types, the fields per struct, the length of a name and the nesting depth.
const maxSchemaCount = 200

func (s *gobScanner) require(ok bool) {
	if !ok && s.err == nil {
		s.err = errCorrupt
	}
}

func (s *gobScanner) readByte() byte {
	b, err := s.reader.ReadByte()
	s.require(err == nil)
	if s.err != nil {
		return 0
	}
	return b
}

func (s *gobScanner) readUint() (x uint64) {
	first := s.readByte()
	if first < 0x80 {
		return uint64(first)
	}
	s.require(-first <= 8)
	for range -first {
		x = x<<8 | uint64(s.readByte())
	}
	return x
}

func (s *gobScanner) readInt() int64 {
	x := s.readUint()
	return int64(x>>1) ^ -int64(x&1)
}

// readCount reads a length of at most limit.
func (s *gobScanner) readCount(limit uint64) int {
	n := s.readUint()
	s.require(n <= limit)
	if s.err != nil {
		return 0
	}
	return int(n)
}

func (s *gobScanner) readName() string {
	name := make([]byte, s.readCount(maxSchemaCount))
	for k := range name {
		name[k] = s.readByte()
	}
	return string(name)
}

// visitFields calls read with the number of each field of a struct.
func (s *gobScanner) visitFields(read func(number int)) {
	for number, delta := -1, s.readCount(maxSchemaCount); delta > 0; delta = s.readCount(maxSchemaCount) {
		number += delta
		read(number)
	}
}

// readNamedType reads a struct that holds a name and a type ID.
func (s *gobScanner) readNamedType() (f wireField) {
	s.visitFields(func(number int) {
		if number == 0 {
			f.name = s.readName()
		} else {
			f.id = s.readInt()
		}
	})
	return f
}

func (s *gobScanner) readTypeDefinition(id int64) {
	_, known := s.types[id]
	s.require(!known && len(s.types) < maxSchemaCount)
	s.visitFields(func(kind int) {
		_, isDuplicate := s.types[id]
		s.require(!isDuplicate && (kind <= structKind || kind == encoderKind))
		t := wireType{kind: kind}
		s.visitFields(func(number int) {
			switch {
			case number == 0:
				s.readNamedType()
			case number == 1 && kind == structKind:
				for range s.readCount(maxSchemaCount) {
					t.fields = append(t.fields, s.readNamedType())
				}
			case number == 1:
				t.elem = s.readInt()
			default:
				s.readInt() // an array's length, which each value repeats
			}
		})
		s.types[id] = t
	})
}

func (s *gobScanner) reserveBytes(n int, size uintptr) {
	if bytes := uint64(n) * uint64(size); bytes <= s.remainingBytes {
		s.remainingBytes -= bytes
	} else if s.err == nil {
		s.err = errTooLarge
	}
}

// scanValue skips a value of type id, and deducts its size as a target from the budget.
// target is nil if the decoder would discard the value.
func (s *gobScanner) scanValue(id int64, target reflect.Type, depth int) {
	if id >= boolID && id <= floatID {
		s.readUint()
		return
	}
	if target != nil && target.Kind() == reflect.Pointer {
		target = target.Elem()
		s.reserveBytes(1, target.Size())
	}
	t, defined := s.types[id]
	switch {
	case id == bytesID || id == stringID || t.kind == encoderKind:
		n := s.readCount(maxRecipeBytes)
		if target == reflect.TypeFor[render.Samples]() { // each byte may encode a sample
			s.reserveBytes(n, target.Elem().Size())
		}
		_, err := s.reader.Discard(n)
		s.require(err == nil)
	case !defined || depth > maxSchemaCount:
		s.require(false)
	case t.kind == structKind:
		s.visitFields(func(number int) {
			s.require(number < len(t.fields))
			if s.err == nil {
				s.scanValue(t.fields[number].id, findFieldType(target, t.fields[number].name), depth+1)
			}
		})
	default:
		var elem reflect.Type
		n := s.readCount(maxRecipeBytes)
		if target != nil && (target.Kind() == reflect.Slice || target.Kind() == reflect.Array) {
			elem = target.Elem()
			if t.kind == sliceKind {
				s.reserveBytes(n, elem.Size())
			}
		}
		for ; n > 0 && s.err == nil; n-- {
			s.scanValue(t.elem, elem, depth+1)
		}
	}
}

// findFieldType returns the type of the named field of struct t, or nil.
func findFieldType(t reflect.Type, name string) reflect.Type {
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	field, _ := t.FieldByName(name)
	return field.Type
}
