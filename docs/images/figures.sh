#!/usr/bin/env bash
# Runs the commands of docs/guides/figures.md, and makes its images again. Needs ImageMagick.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go build -o "$work/viz" ../../cmd/viz
sed -n '/^```sh$/,/^```$/{/^```/!p;}' ../guides/figures.md | (cd "$work" && PATH=$work:$PATH bash -e)

for name in $(grep -o 'images/figures-[^)]*' ../guides/figures.md | cut -d- -f2-); do
	case $name in
	*.gif) cp "$work/$name" "figures-$name" ;;
	*) convert "$work/$name" -resize 45% -alpha off -strip -quality 95 "figures-$name" ;;
	esac
done
