#!/usr/bin/env bash
# Makes the image of docs/habilitation/approximation.md again. Needs ImageMagick.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go build -o "$work/viz" ../../cmd/viz
panels=() titles=()
for name in radial polynomials cosines network; do
	"$work/viz" solve car-on-hill --method fitted-value --approximator $name -o "$work/$name.hjb"
	panels+=("$work/$name.hjb") titles+=(--title "${name^}")
done
"$work/viz" figure "${panels[@]}" "${titles[@]}" --state=-0.5,0 --clim=-1,1 -o "$work/figure.png"
convert "$work/figure.png" -resize 45% -alpha off -strip +dither -colors 255 -quality 95 approximation.png
