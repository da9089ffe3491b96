// Package render converts solutions and runs to drawings, for both the window and figures.
//
// [SampleView] reduces a [View] of a solution to a [Map], which is plain data. A [Plot] lays out a map
// with its axes and adds it to a [Drawing], a display list that a back end renders.
//
// Drawing units are logical pixels, with y pointing down. Regular text is [TextSize] units high,
// so a back end sets the font size by scaling the whole drawing.
package render
