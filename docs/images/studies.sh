#!/usr/bin/env bash
# Runs the named studies, and puts their figures in this directory and their tables in the pages, each in
# the block that opens with "```text NAME". Needs ImageMagick.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go build -o "$work/viz" ../../cmd/viz
for study; do
	time "$work/viz" study "$study" -o "$work/$study" >"$work/tables"
	for figure in "$work/$study"/*.png; do
		name=$(basename "$figure")
		[ "$name" = "$study.png" ] || name=$study-$name
		convert "$figure" -scale 50% -alpha off -strip +dither -colors 255 -quality 95 "$name"
	done
	fence="^\`\`\`text $study\$"
	page=$(grep -l "$fence" ../habilitation/*.md)
	sed -e "/$fence/,/^\`\`\`\$/{/^\`\`\`/!d;}" -e "/$fence/r $work/tables" "$page" >"$work/page"
	cp "$work/page" "$page"
done
