package problem

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"bellmesh/internal/spell"
)

//go:embed builtin/*.toml
var builtinFiles embed.FS

// featured are the built-ins that are listed first.
var featured = []string{"car-on-hill", "cart-pole", "spacecraft", "aircraft"}

// Builtin is a problem file that is embedded in the program.
type Builtin struct{ Name, Title, About, Source string }

// Builtins lists the built-in problems without compiling them: the four main tasks, then the
// rest alphabetically.
func Builtins() []Builtin {
	var builtins []Builtin
	for _, name := range listBuiltinNames() {
		text, err := builtinFiles.ReadFile("builtin/" + name + ".toml")
		var head struct{ Title, About string }
		if err := cmp.Or(err, toml.Unmarshal(text, &head)); err != nil {
			panic(err) // embedded, and read by the tests
		}
		builtins = append(builtins, Builtin{name, head.Title, head.About, string(text)})
	}
	return builtins
}

func listBuiltinNames() []string {
	names := slices.Clone(featured)
	files, _ := builtinFiles.ReadDir("builtin")
	for _, file := range files {
		if name := getFileStem(file.Name()); !slices.Contains(featured, name) {
			names = append(names, name)
		}
	}
	return names
}

func getFileStem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// Load compiles the built-in problem of that name, or else the file at that path.
func Load(nameOrPath string, overrides map[string]float64) (*Problem, error) {
	filename, text, err := ReadSource(nameOrPath)
	if err != nil {
		return nil, err
	}
	return Parse(filename, text, overrides)
}

// ReadSource returns the text of the built-in problem of that name, or else of the file at that path.
func ReadSource(nameOrPath string) (filename string, text []byte, err error) {
	if text, err := builtinFiles.ReadFile("builtin/" + nameOrPath + ".toml"); err == nil {
		return nameOrPath + ".toml", text, nil
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) && getFileStem(nameOrPath) == nameOrPath {
		if _, err := os.Stat(nameOrPath + ".toml"); err == nil {
			return "", nil, fmt.Errorf("there is no file %q; did you mean %q?", nameOrPath, nameOrPath+".toml")
		}
		return "", nil, fmt.Errorf("%q is neither a built-in problem nor a file%s", nameOrPath, spell.FormatHint(nameOrPath, listBuiltinNames()))
	}
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	text, err = io.ReadAll(io.LimitReader(file, maxFileSize+1))
	return nameOrPath, text, err
}
