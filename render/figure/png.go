package figure

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"sync"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	// recipeChunk names a private, ancillary, safe-to-copy chunk.
	recipeChunk = "bmRc"
	// maxChunkBytes is below libpng's limit for one chunk.
	maxChunkBytes = 1 << 20
)

// writePNG writes d with the recipe of f, and with its resolution so that documents keep its physical size.
func writePNG(w io.Writer, d *pageDrawing, f *Figure) (err error) {
	var recipe []byte
	var encoding sync.WaitGroup
	encoding.Go(func() { recipe, err = f.encodeRecipe() })
	file := encodePNG(d.rasterize())
	encoding.Wait()
	if err != nil {
		return err
	}
	const headerSize = len(pngSignature) + 25 // includes the IHDR chunk, which must come first
	const trailerSize = 12                    // the IEND chunk
	const unitMeter = 1                       // unit specifier of the pHYs chunk
	density := binary.BigEndian.AppendUint32(nil, uint32(math.Round(float64(d.page.DPI)/0.0254)))
	parts := [][]byte{
		file[:headerSize], encodeChunk("pHYs", slices.Concat(density, density, []byte{unitMeter})), encodeChunk("tEXt", []byte("Software\x00Bellmesh")),
		file[headerSize : len(file)-trailerSize],
	}
	for data := range slices.Chunk(recipe, maxChunkBytes) {
		parts = append(parts, encodeChunk(recipeChunk, data))
	}
	_, err = w.Write(slices.Concat(append(parts, file[len(file)-trailerSize:])...))
	return err
}

func encodeChunk(name string, data []byte) []byte {
	c := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(data))), []byte(name), data)
	return binary.BigEndian.AppendUint32(c, crc32.ChecksumIEEE(c[4:]))
}

// extractRecipe concatenates the recipe chunks of a PNG. It skips their CRCs, as the zlib checksum covers the content.
func extractRecipe(file io.Reader) ([]byte, error) {
	var header [len(pngSignature)]byte // the signature, and then each chunk's length and name
	if _, err := io.ReadFull(file, header[:]); err != nil || string(header[:]) != pngSignature {
		return nil, errors.New("not a PNG file")
	}
	var recipe bytes.Buffer
	for {
		_, err := io.ReadFull(file, header[:])
		length := int64(binary.BigEndian.Uint32(header[:]))
		name := string(header[4:])
		destination := io.Discard
		if name == recipeChunk {
			destination = &recipe
		}
		if err != nil || name == recipeChunk && int64(recipe.Len())+length > maxRecipeBytes+1<<20 {
			return nil, errCorrupt
		}
		_, err = io.CopyN(destination, file, length)
		_, checksumErr := io.CopyN(io.Discard, file, 4)
		switch {
		case err != nil || checksumErr != nil || name[0] == 0:
			return nil, errCorrupt
		case name == "IEND" && recipe.Len() == 0:
			return nil, errors.New("the PNG has no recipe chunk: viz did not write it, or another program has saved it since")
		case name == "IEND":
			return recipe.Bytes(), nil
		}
	}
}
