package dpomdp

import (
	"bufio"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a file. Each is checked before the corresponding memory is allocated.
const (
	maxBytes    = 64 << 20 // of text, after decompression
	maxAgents   = 64
	maxAxisSize = 1 << 16   // states, joint actions or joint observations
	maxRows     = 1 << 20   // states × joint actions
	maxNumbers  = 8_000_000 // in one of T, O and R, once wildcards are expanded
)

// DecTiger is the text of the standard small benchmark, in which two agents listen for a tiger.
//
//go:embed dec-tiger.dpomdp
var DecTiger string

// Read parses the model in r, which may be gzipped. name is the file name in error messages.
func Read(ctx context.Context, name string, r io.Reader) (*Model, error) {
	text, err := decodeText(r)
	if err == nil {
		var m *Model
		if m, err = parseModel(ctx, text); err == nil {
			return m, nil
		}
	}
	if index, ok := errors.AsType[*lineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", name, index.line, err)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
}

func decodeText(r io.Reader) (string, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // a read error recurs below
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return "", fmt.Errorf("cannot decompress: %w", err)
		}
	}
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read to the end: %w", err)
	}
	if len(content) > maxBytes {
		return "", fmt.Errorf("the text is larger than the limit of %d MB", maxBytes>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), nil
}

func parseModel(ctx context.Context, text string) (*Model, error) {
	declared := header{}
	var builder *modelBuilder
	for s, err := range splitStatements(text) {
		if err != nil {
			return nil, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if len(s.keyword) > 1 {
			if err := declared.add(s); err != nil {
				return nil, err
			}
			continue
		}
		if builder == nil {
			if builder, err = declared.newModelBuilder(s.line); err != nil {
				return nil, err
			}
		}
		if err := builder.parseEntry(s); err != nil {
			return nil, err
		}
	}
	if builder == nil {
		return nil, errors.New("the file has no T, O or R entries")
	}
	return builder.buildModel(ctx)
}

// lineError is a parse error at a line of the file.
type lineError struct {
	line int
	error
}

func newLineError(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf(format, args...)}
}
