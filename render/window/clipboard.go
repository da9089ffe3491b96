package window

import "github.com/atotto/clipboard"

// systemClipboard implements [bellmesh/render/widget.Clipboard].
type systemClipboard struct{}

func (systemClipboard) ReadText() (string, error)   { return clipboard.ReadAll() }
func (systemClipboard) WriteText(text string) error { return clipboard.WriteAll(text) }
