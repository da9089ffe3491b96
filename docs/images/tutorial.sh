#!/usr/bin/env bash
# Runs the console commands of docs/tutorial.md, and makes its figure again. Needs ImageMagick.
set -euo pipefail
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go build -o "$work/viz" ../../cmd/viz
awk '1; /^discount/ { print "horizon = 15" }' ../tutorial.toml >"$work/mine.toml"
sed -n '/^```console$/,/^```$/{s/^\$ //p;/^    --/p;}' ../tutorial.md | (cd "$work" && PATH=$work:$PATH bash -ev)

convert "$work/lease.png" -resize 60% -alpha off -strip -quality 95 tutorial.png
