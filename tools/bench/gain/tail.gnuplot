# SPDX-License-Identifier: MIT
# The latency tail of each of `names`, from the files NAME.tail.
set terminal svg size 720,400 font "sans-serif,14" background "white"
set title "A 1 kHz loop that allocates, under fork and memory pressure"
set xlabel "From when a cycle is due to its end (thousands of instructions)"
set ylabel "Cycles that took at least as long"
set logscale xy
set yrange [7e-5:1.4]
set ytics ("all" 1, "1 in 10" .1, "1 in 100" .01, "1 in 1,000" .001, \
	"1 in 10,000" .0001) nomirror
set xtics nomirror
set xrange [5:*]
set grid linecolor "#cccccc"
set border 3
set key at graph .97, .97
set linetype 1 linecolor "#777777" linewidth 2 dashtype 2
set linetype 2 linecolor "#d55e00" linewidth 2
set linetype 3 linecolor "#009e73" linewidth 2 dashtype 4
set linetype 4 linecolor "#0072b2" linewidth 3
plot for [name in names] name . ".tail" with lines title name
