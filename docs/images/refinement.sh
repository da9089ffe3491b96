#!/usr/bin/env bash
# Makes the images and the tables of docs/habilitation/refinement.md again. Needs ImageMagick.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go run ../../cmd/viz study refinement -o "$work" | tee "$work/tables"
for figure in "$work"/*.png; do
	small=refinement-$(basename "$figure")
	convert "$figure" -scale 50% -alpha off -strip -quality 95 "$small"
	if (($(wc -c <"$small") > 240000)); then # a palette shows bands, so it is the last resort
		convert "$small" +dither -colors 255 "PNG8:$small"
	fi
done

# The tables replace the page's text blocks, without the seconds, which depend on the machine.
sed '/^$/,$d' "$work/tables" >"$work/readings"
sed -e '1,/^$/d' -e '/^Seconds/,/^$/d' "$work/tables" >"$work/accuracy"
for block in readings accuracy; do
	fence="^\`\`\`text $block\$"
	sed -e "/$fence/,/^\`\`\`\$/{/^\`\`\`/!d;}" -e "/$fence/r $work/$block" ../habilitation/refinement.md >"$work/page"
	cp "$work/page" ../habilitation/refinement.md
done
