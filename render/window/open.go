package window

import (
	"context"
	_ "embed"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"bellmesh/control/archive"
	"bellmesh/internal/document"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

const problemExtension = ".toml"

// blankSource is the template of a new problem.
//
//go:embed blank.toml
var blankSource string

// getPlaceholderProblem returns what a workspace holds while its document has no valid text. It is neither solved nor shown.
var getPlaceholderProblem = sync.OnceValue(func() *problem.Problem {
	p, err := problem.Parse("", []byte(blankSource), nil)
	if err != nil {
		panic(err) // embedded, and compiled by the tests
	}
	p.Title, p.About = "", ""
	return p
})

// openPlaceholder shows the selected entry without a problem.
func (a *app) openPlaceholder() {
	c := a.initialConfig.withProblem(getPlaceholderProblem())
	c.AsSaved = true
	a.openProblem(c, a.getDisplay())
}

// createDocument opens an untitled document in the editor.
func (a *app) createDocument(text string) {
	a.showEntry(a.addEntry(document.New(a.nameUntitled(""), text), a.initialConfig.withProblem(nil)))
	a.showEditor()
}

// openedFile is a problem file's document, or else the configuration of a solution or a figure.
type openedFile struct {
	document *document.Document
	config   Config
	// aliases are the paths of the open documents that lead to the same file.
	aliases []string
}

// openFile reads a problem file, a solution or a figure in the background, and then shows it.
func (a *app) openFile(path string) {
	path = document.MakeAbsolute(path)
	c := a.initialConfig.withProblem(nil)
	openPaths := a.listOpenPaths()
	a.openTask.start(a.tasks, func(context.Context) (f openedFile, err error) {
		f.aliases = listAliases(path, openPaths)
		switch strings.ToLower(filepath.Ext(path)) {
		case string(figure.PNG):
			f.config, err = c.WithFigure(path)
		case archive.Extension:
			f.config, err = c.withSolution(path)
		default:
			f.config = c
			if len(f.aliases) == 0 {
				f.document, err = document.Open(path)
			}
		}
		return f, err
	})
}

func (a *app) listOpenPaths() (paths []string) {
	for _, e := range a.problems {
		paths = append(paths, e.document.Path, e.config.OriginPath)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// listAliases returns those of candidates that lead to the file at path. It reads the file system.
func listAliases(path string, candidates []string) []string {
	return slices.DeleteFunc(slices.Clone(candidates), func(other string) bool { return !document.IsSameFile(path, other) })
}

func (a *app) pollOpenedFile() bool {
	result, finished := a.openTask.pollResult()
	f := result.value
	if !finished {
		return false
	}
	existing := a.findEntry(func(e *problemEntry) bool {
		return slices.Contains(f.aliases, e.document.Path) || slices.Contains(f.aliases, e.config.OriginPath)
	})
	switch {
	case result.err != nil:
		a.showNotification(result.err.Error(), widget.ErrorColor)
	case existing != nil && (f.config.Problem == nil || existing.isModified()):
		a.showEntry(existing)
		a.showNotification(existing.document.Name+" is already open", widget.AccentColor)
	case f.config.Problem != nil: // a solution or a figure is read again, since it may have been replaced
		a.showEntry(a.addEntry(document.New(a.nameUntitled(f.config.OriginPath), f.config.Problem.Source), f.config))
		if existing != nil {
			a.removeEntry(existing)
		}
	case f.document != nil:
		a.showEntry(a.addEntry(f.document, f.config))
	}
	return true
}
