package window

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// ErrNoDisplay reports that no display is available for the window.
var ErrNoDisplay = errors.New("the window needs a display")

// Run opens the window, and returns when it is closed or ctx is cancelled.
// It must be called from the main goroutine, and only once.
func Run(ctx context.Context, c Config) error {
	x11 := runtime.GOOS != "windows" && runtime.GOOS != "darwin"
	if x11 && os.Getenv("DISPLAY") == "" {
		return fmt.Errorf("%w, but DISPLAY is not set", ErrNoDisplay)
	}
	defer reserveThreads(&c)()
	g := &game{ctx: ctx, app: newApp(ctx, c), canvas: newCanvas(), keyboard: newKeyboard()}
	defer g.app.close()
	g.resumeWork = sync.OnceFunc(g.app.session.deferWork())

	width, height := initialWidth, initialHeight
	if monitor := ebiten.Monitor(); monitor != nil {
		w, h := monitor.Size()
		width, height = max(min(width, w), minWidth), max(min(height, h-70), minHeight) // leave space for a title bar and a task bar
	}
	ebiten.SetWindowSize(width, height)
	ebiten.SetWindowSizeLimits(minWidth, minHeight, -1, -1)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	ebiten.SetWindowTitle(g.app.formatTitle())
	ebiten.SetScreenClearedEveryFrame(false) // unchanged frames are not redrawn
	ebiten.SetWindowClosingHandled(true)
	ebiten.SetTPS(ebiten.SyncWithFPS)
	g.resize(float64(width), float64(height))
	scale := g.scale
	finish := g.app.prepareFirstFrame(input{size: g.size, scale: scale}, func(d *render.Drawing) { g.canvas.preloadGlyphs(d, scale) })
	g.finishPreparation = sync.OnceFunc(func() { finish(firstFrameTimeout) })
	defer g.finishPreparation()
	err := ebiten.RunGameWithOptions(g, &ebiten.RunGameOptions{X11ClassName: "Bellmesh", X11InstanceName: "viz"})
	if err != nil && g.lastTick.IsZero() {
		return fmt.Errorf("%w, and none could be opened (%v)", ErrNoDisplay, err)
	}
	return errors.Join(err, ctx.Err())
}

// game connects an app to Ebitengine.
type game struct {
	ctx      context.Context
	app      *app
	canvas   *canvas
	keyboard *keyboard

	finishPreparation func() // must precede the game loop's use of app and canvas
	resumeWork        func() // is called once the first frame is drawn

	size         render.Point // in drawing units
	scale        float64
	lastTick     time.Time
	title        string
	isFullScreen bool          // as last requested
	stale        bool          // the screen needs a redraw
	screen       *ebiten.Image // the last render target
}

// Update implements [ebiten.Game].
func (g *game) Update() error {
	if g.ctx.Err() != nil || g.app.library.isQuitConfirmed {
		return ebiten.Termination
	}
	now := time.Now()
	in := input{
		size: g.size, scale: g.scale, droppedPath: readDroppedPath(),
		Elapsed: min(now.Sub(g.lastTick), 200*time.Millisecond), // bounds the time step after a system suspend
		Pointer: render.Pt(ebiten.CursorPositionF()).Mul(1 / g.scale),
		Pressed: inpututil.IsMouseButtonJustPressed(ebiten.MouseButtonLeft),
		Down:    ebiten.IsMouseButtonPressed(ebiten.MouseButtonLeft),
		Panning: ebiten.IsMouseButtonPressed(ebiten.MouseButtonRight) || ebiten.IsMouseButtonPressed(ebiten.MouseButtonMiddle),
	}
	_, in.Wheel = ebiten.Wheel()
	isFirstTick := g.lastTick.IsZero()
	if isFirstTick {
		in.Elapsed = 0
	} else {
		g.resumeWork()
	}
	g.lastTick = now
	caret := g.app.ui.CaretBounds()
	if err := g.keyboard.read(&in.Input, render.Rect{Min: caret.Min.Mul(g.scale), Max: caret.Max.Mul(g.scale)}); err != nil {
		g.app.ui.OnError(err)
	}
	if changed := g.app.update(in); ebiten.IsWindowBeingClosed() {
		g.app.requestQuit()
	} else if !changed && !isFirstTick {
		return nil
	}
	g.stale = true
	ebiten.SetCursorShape([...]ebiten.CursorShapeType{
		widget.ArrowCursor: ebiten.CursorShapeDefault, widget.HandCursor: ebiten.CursorShapePointer,
		widget.MoveCursor: ebiten.CursorShapeMove, widget.CrossCursor: ebiten.CursorShapeCrosshair, widget.TextCursor: ebiten.CursorShapeText,
	}[g.app.selectCursor()])
	if isFullScreen := g.app.magnification.isFullScreen; isFullScreen != g.isFullScreen {
		g.isFullScreen = isFullScreen
		ebiten.SetFullscreen(isFullScreen)
	}
	if title := g.app.formatTitle(); title != g.title {
		g.title = title
		ebiten.SetWindowTitle(title)
	}
	return nil
}

// readDroppedPath returns the path of a file that was dropped on the window in this tick, or "".
func readDroppedPath() string {
	files := ebiten.DroppedFiles()
	if files == nil {
		return ""
	}
	entries, _ := fs.ReadDir(files, ".")
	for _, entry := range entries {
		if file, ok := entry.(ebiten.AbsPather); ok {
			return file.AbsPath()
		}
	}
	return ""
}

// Draw implements [ebiten.Game].
func (g *game) Draw(screen *ebiten.Image) {
	if g.lastTick.IsZero() || !g.stale && screen == g.screen {
		return
	}
	g.stale = false
	g.screen = screen
	screen.Fill(widget.BackgroundColor)
	g.canvas.draw(screen, g.app.buildDrawing(), g.scale)
}

// LayoutF implements [ebiten.LayoutFer]. The screen has the monitor's native resolution.
func (g *game) LayoutF(width, height float64) (float64, float64) {
	g.finishPreparation() // Ebitengine calls LayoutF before the first Update
	return g.resize(width, height)
}

// resize sets the size and the scale for a window of width × height logical pixels, and returns its size in pixels.
func (g *game) resize(width, height float64) (float64, float64) {
	deviceScale := 1.0
	if monitor := ebiten.Monitor(); monitor != nil {
		deviceScale = monitor.DeviceScaleFactor()
	}
	pixels := render.Pt(max(math.Round(width*deviceScale), 1), max(math.Round(height*deviceScale), 1))
	g.scale = g.app.magnification.computeScale(pixels, deviceScale)
	g.size = pixels.Mul(1 / g.scale)
	return pixels.X, pixels.Y
}

// Layout implements [ebiten.Game]. Ebitengine calls LayoutF instead.
func (g *game) Layout(width, height int) (int, int) { return width, height }
