package widget

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"bellmesh/render"
)

// Buffer is editable text with a selection and an undo history. Offsets count bytes. The zero value is empty.
type Buffer struct {
	text          string
	caret, anchor int // the selection lies between them
	revision      int

	undoStack, redoStack []edit
	canMerge             bool // the last edit was typing that the next may continue
}

// edit replaced the text removed, at an offset, by the text inserted.
type edit struct {
	offset            int
	removed, inserted string
}

// maxUndoCount is the capacity of the undo stack.
const maxUndoCount = 1000

// Text returns the text.
func (b *Buffer) Text() string { return b.text }

// Revision increases with every change of the text.
func (b *Buffer) Revision() int { return b.revision }

// SetText replaces the text, and clears the selection and the history.
func (b *Buffer) SetText(text string) { *b = Buffer{text: text, revision: b.revision + 1} }

// ReplaceAll replaces the text as one edit that can be undone, and keeps the caret near its offset.
func (b *Buffer) ReplaceAll(text string) {
	caret := b.caret
	b.replace(0, len(b.text), text, false)
	b.Select(caret, caret)
}

// Selection returns the offsets of the selection's ends, in order.
func (b *Buffer) Selection() (from, to int) { return min(b.caret, b.anchor), max(b.caret, b.anchor) }

// Select selects the text from anchor to caret, which are moved back to the start of a character.
func (b *Buffer) Select(anchor, caret int) {
	align := func(offset int) int {
		offset = min(max(offset, 0), len(b.text))
		for offset > 0 && offset < len(b.text) && !utf8.RuneStart(b.text[offset]) {
			offset--
		}
		return offset
	}
	b.anchor, b.caret = align(anchor), align(caret)
	b.canMerge = false
}

// Insert replaces the selection, as one edit that can be undone.
func (b *Buffer) Insert(text string) {
	from, to := b.Selection()
	b.replace(from, to, text, false)
}

// replace applies an edit and records it. Consecutive typed characters are undone together, up to a word at a time.
func (b *Buffer) replace(from, to int, text string, isTyped bool) {
	e := edit{from, strings.Clone(b.text[from:to]), text}
	if e.removed == e.inserted {
		b.Select(to, to)
		return
	}
	if isTyped && b.canMerge && from == to {
		b.undoStack[len(b.undoStack)-1].inserted += text
	} else {
		b.undoStack = append(b.undoStack[max(0, len(b.undoStack)-maxUndoCount+1):], e)
	}
	b.redoStack = nil
	b.apply(e)
	b.canMerge = isTyped && strings.TrimSpace(text) != ""
}

func (b *Buffer) apply(e edit) {
	b.text = b.text[:e.offset] + e.inserted + b.text[e.offset+len(e.removed):]
	b.revision++
	b.Select(e.offset+len(e.inserted), e.offset+len(e.inserted))
}

// CanUndo reports whether Undo would change the text.
func (b *Buffer) CanUndo() bool { return len(b.undoStack) > 0 }

// CanRedo reports whether Redo would change the text.
func (b *Buffer) CanRedo() bool { return len(b.redoStack) > 0 }

// Undo reverses the last edit, if there is one.
func (b *Buffer) Undo() { b.reverseEdit(&b.undoStack, &b.redoStack) }

// Redo reverses the last Undo, if no edit has followed it.
func (b *Buffer) Redo() { b.reverseEdit(&b.redoStack, &b.undoStack) }

func (b *Buffer) reverseEdit(source, destination *[]edit) {
	if last := len(*source) - 1; last >= 0 {
		e := (*source)[last]
		e.removed, e.inserted = e.inserted, e.removed
		*source, *destination = (*source)[:last], append(*destination, e)
		b.apply(e)
	}
}

// moveCaret moves the caret, and the anchor with it unless the selection is being extended.
func (b *Buffer) moveCaret(offset int, isExtending bool) {
	if isExtending {
		b.Select(b.anchor, offset)
	} else {
		b.Select(offset, offset)
	}
}

func isWordCharacter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isSeparator(r rune) bool { return !isWordCharacter(r) }

// findPrevious returns the offset of the character or the word before the caret.
func (b *Buffer) findPrevious(isWord bool) int {
	if isWord {
		return len(strings.TrimRightFunc(strings.TrimRightFunc(b.text[:b.caret], isSeparator), isWordCharacter))
	}
	_, size := utf8.DecodeLastRuneInString(b.text[:b.caret])
	return b.caret - size
}

// findNext returns the offset past the character or the word after the caret.
func (b *Buffer) findNext(isWord bool) int {
	if isWord {
		return len(b.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(b.text[b.caret:], isSeparator), isWordCharacter))
	}
	_, size := utf8.DecodeRuneInString(b.text[b.caret:])
	return b.caret + size
}

// findLine returns the offsets of the start and the end of the line that holds an offset.
func (b *Buffer) findLine(offset int) (from, to int) {
	rest, _, _ := strings.Cut(b.text[offset:], "\n")
	return strings.LastIndexByte(b.text[:offset], '\n') + 1, offset + len(rest)
}

// selectAt handles a press at an offset. A double click selects a word, and a triple click a line.
func (b *Buffer) selectAt(offset, clickCount int, isExtending bool) {
	switch clickCount {
	case 1:
		b.moveCaret(offset, isExtending)
	case 2:
		isNumberOrWord := func(r rune) bool { return r == '.' || isWordCharacter(r) }
		b.Select(len(strings.TrimRightFunc(b.text[:offset], isNumberOrWord)), len(b.text)-len(strings.TrimLeftFunc(b.text[offset:], isNumberOrWord)))
	default:
		b.Select(b.findLine(offset))
	}
}

// completeGreekLetter replaces a name such as \theta before the caret by its letter, and reports whether there was one.
func (b *Buffer) completeGreekLetter() bool {
	prefix := strings.TrimRightFunc(b.text[:b.caret], unicode.IsLetter)
	name := b.text[len(prefix):b.caret]
	letter := render.FormatSymbol(name)
	if !strings.HasSuffix(prefix, `\`) || letter == name {
		return false
	}
	b.replace(len(prefix)-1, b.caret, letter, false)
	return true
}

// splitShift returns a key without its Shift modifier, and whether it had one.
func splitShift(key string) (base string, hasShift bool) {
	base = strings.Replace(key, "Shift+", "", 1)
	return base, base != key
}

// handleKey applies a key that all text widgets share, and reports whether it is one. Pasted text goes through sanitize.
func (b *Buffer) handleKey(key string, clipboard Clipboard, sanitize func(string) (string, error)) (isHandled bool, err error) {
	base, hasShift := splitShift(key)
	isWord := strings.HasPrefix(base, "Ctrl+")
	from, to := b.Selection()
	lineStart, lineEnd := b.findLine(b.caret)
	switch base {
	case "Left", "Ctrl+Left":
		if from == to || hasShift || isWord {
			from = b.findPrevious(isWord)
		}
		b.moveCaret(from, hasShift)
	case "Right", "Ctrl+Right":
		if from == to || hasShift || isWord {
			to = b.findNext(isWord)
		}
		b.moveCaret(to, hasShift)
	case "Home":
		b.moveCaret(lineStart, hasShift)
	case "End":
		b.moveCaret(lineEnd, hasShift)
	case "Ctrl+Home":
		b.moveCaret(0, hasShift)
	case "Ctrl+End":
		b.moveCaret(len(b.text), hasShift)
	case "Backspace", "Ctrl+Backspace":
		if from == to {
			from = b.findPrevious(isWord)
		}
		b.replace(from, to, "", false)
	case "Delete", "Ctrl+Delete":
		if from == to {
			to = b.findNext(isWord)
		}
		b.replace(from, to, "", false)
	case "Ctrl+A":
		b.Select(0, len(b.text))
	case "Ctrl+Z":
		if hasShift {
			b.Redo()
		} else {
			b.Undo()
		}
	case "Ctrl+Y":
		b.Redo()
	case "Ctrl+C", "Ctrl+X":
		if from < to {
			err = clipboard.WriteText(b.text[from:to])
		}
		if base == "Ctrl+X" && err == nil {
			b.Insert("")
		}
	case "Ctrl+V":
		return true, b.paste(clipboard, sanitize)
	default:
		return key == "Tab" && b.completeGreekLetter(), nil
	}
	return true, err
}

func (b *Buffer) paste(clipboard Clipboard, sanitize func(string) (string, error)) error {
	text, err := clipboard.ReadText()
	if err == nil {
		text, err = sanitize(strings.ToValidUTF8(text, "\uFFFD"))
	}
	if err == nil && text != "" {
		b.Insert(text)
	}
	return err
}

// typeText replaces the selection by typed characters, which go through sanitize.
func (b *Buffer) typeText(text string, sanitize func(string) (string, error)) error {
	text, err := sanitize(text)
	if from, to := b.Selection(); err == nil {
		b.replace(from, to, text, true)
	}
	return err
}
