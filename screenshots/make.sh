#!/usr/bin/env bash
# Takes the screenshots in this folder again, on a virtual screen. Needs Xvfb, xdotool, xclip and ImageMagick.
# With the argument "animation" it makes only that.
set -euo pipefail
cd "$(dirname "$0")"
work=${TMPDIR:-/tmp}/figures # the export dialog shows this name
mkdir "$work"
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -r "$work"' EXIT

go build -o "$work/viz" ../cmd/viz
mkfifo "$work/display"
Xvfb -fbdir "$work" -displayfd 3 -screen 0 1400x900x24 -nolisten tcp -noreset 3>"$work/display" &
DISPLAY=:$(head -n 1 "$work/display")
export DISPLAY

# open ARGUMENT… starts the window, and shoot NAME saves and closes it.
open_now() {
	(cd "$work" && XDG_CONFIG_HOME=$(mktemp -d -p "$work") exec ./viz "$@") & # without the drafts of earlier windows
	viz=$!
	window=$(timeout 60 xdotool search --sync --onlyvisible --name Bellmesh)
	xdotool windowfocus "$window" mousemove --window "$window" 50 25
}
open() {
	open_now "$@"
	sleep 3
}
# open_sharpened also waits for the slice's trajectories.
open_sharpened() {
	open_now "$@"
	sleep 25
}
click() { xdotool mousemove --window "$window" "$1" "$2" sleep 0.5 mousedown 1 sleep 0.3 mouseup 1 sleep 0.5; }
declare -A tab_positions=([Problem]=65 [Runs]=135 [Time]=192 [Solver]=253 [Parameters]=335)
click_tab() { click "${tab_positions[$1]}" 745; }
press_keys() { xdotool key --delay 400 "$@"; }
submit_text() {
	xdotool type --delay 150 "$1"
	press_keys Return
}
capture() {
	xdotool mousemove --window "$window" "${2:-50}" "${3:-25}" sleep 2 # by default, away from any tooltip
	import -window "$window" -strip "$1.png"
}
shoot() {
	capture "$@"
	kill "$viz"
	wait "$viz" || true
}

# The README's animation: the window's first seconds, copied from the screen's memory ten times a second.
open_now car-on-hill --vertices 30000
sleep 0.3
for frame in $(seq 100 161); do
	cp "$work/Xvfb_screen0" "$work/frame$frame.xwd"
	sleep 0.095
done
eval "$(xdotool getwindowgeometry --shell "$window")"
kill "$viz"
wait "$viz" || true
convert -delay 10 "$work"/frame*.xwd -crop "${WIDTH}x$HEIGHT+$X+$Y" +repage -resize 880 +dither +remap -layers OptimizeTransparency animation.gif
[ "${1:-}" != animation ] || exit 0

# play PROBLEM SECONDS pauses the runs after so many seconds of play.
play() {
	"$work/viz" solve "$1" -o "$work/$1.hjb" # first, since drawing without a graphics card would slow it
	open_sharpened "$work/$1.hjb"
	# Each Tab restarts the runs, and three of them come back to the first.
	xdotool key --delay 400 Tab Tab Tab sleep "$2" key space
	shoot "$1"
}
play car-on-hill 1.65
play cart-pole 1.75
play spacecraft 2.3
play aircraft 4.6
play air3d 1.5

open "$work/car-on-hill.hjb"
xdotool key --delay 400 m f mousemove --window "$window" 660 520 sleep 0.5 click --repeat 2 --delay 300 4 sleep 1 key k sleep 12 key space
shoot explore

open_sharpened "$work/cart-pole.hjb"
click_tab Time
click 260 600
shoot time

open_sharpened "$work/spacecraft.hjb"
press_keys ctrl+e Tab
xdotool type --delay 150 'Three flights, and the value V_0'
xdotool sleep 6
shoot figure

open_sharpened "$work/cart-pole.hjb"
click_tab Problem
press_keys space
shoot equations

open_sharpened "$work/car-on-hill.hjb"
xdotool key Return sleep 1 keydown Left sleep 1.6 keyup Left keydown Right sleep 4 key space keyup Right
shoot drive

"$work/viz" solve epidemic -o "$work/epidemic.hjb"
open "$work/epidemic.hjb" --policy 'u=4*I'
xdotool key --delay 400 p m sleep 2
click 805 741
shoot epidemic

"$work/viz" solve noisy-car --vertices 10000 -o "$work/noisy-car.hjb"
open "$work/noisy-car.hjb"
xdotool key --delay 400 m g asterisk Tab sleep 1.3 key space
shoot noisy-car 880 310

"$work/viz" solve american-put -o "$work/american-put.hjb"
open "$work/american-put.hjb"
xdotool key --delay 400 m Tab Tab sleep 3.5 key space
shoot american-put

"$work/viz" figure inventory -o "$work/inventory.png" --kind map,time --state 10 --overlay gamma --vertices 2000
convert "$work/inventory.png" -resize 60% -strip inventory-figure.png

open noisy-regulator --vertices 16000
press_keys m shift+f
submit_text '1.158554*x^2 + 1.297263*x*v + 1.286152*v^2 + 0.407354'
xdotool sleep 2 key space
shoot reference

open pendulum --vertices 20000
click_tab Solver
xdotool sleep 2 key z sleep 7 key space
shoot compare

"$work/viz" show double-integrator >"$work/mine.toml"
open mine.toml --vertices 10000
xdotool sleep 2 key space key --delay 400 ctrl+p
sed -i 's/rate = "u"/rate = "u - frictoin*v"/' "$work/mine.toml"
shoot own-problem

# The steps of docs/tutorial.md.
rm "$work/mine.toml"
open
xclip -selection clipboard ../docs/tutorial.toml
press_keys ctrl+n Return sleep 2 key --delay 400 ctrl+a ctrl+v ctrl+s sleep 1
submit_text mine
sleep 5
click 60 115
capture tutorial-equations
press_keys equal
submit_text S/10
xdotool sleep 3 key space
capture tutorial-policy
press_keys equal BackSpace Return ctrl+p ctrl+End Up Up Up Up Up
submit_text 'horizon = 15'
press_keys ctrl+s Escape
for stock in 25 60; do
	sleep 8
	press_keys a t
	submit_text "$stock"
done
sleep 8
press_keys m ctrl+e
click 236 103
press_keys Tab
xdotool type --delay 150 'Value of the lease'
sleep 4
shoot tutorial-export
