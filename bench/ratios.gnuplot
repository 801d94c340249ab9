# Plots the output of `./dev bench reductions products cg`, read from the file `figures`:
#   gnuplot -e "figures='figures.txt'" bench/ratios.gnuplot > docs/ratios.svg
set terminal svg size 760, 420 font "sans-serif, 13" background "white"
set logscale xy
set xlabel "elements or rows"
set ylabel "the peer's time over Ferrule's"
set format x "10^{%T}"
set xrange [700:1.5e8]
set yrange [0.9:15]
set ytics (1, 1.5, 2, 3, 5, 10)
set grid
set key top right

# A row has the task, the size and the peer in columns of fixed width, and then the figures.
rows(task, peer) = sprintf("< grep -E '^%s +(diffusion3d:)?[0-9]+ +%s +[0-9]' '%s' | cut -c22-37,80-86 | sed 's/diffusion3d://'", task, peer, figures)

plot rows("adot", "Thrust") using 1:2 with linespoints lw 2 pt 7 title "adot, against Thrust", \
     rows("dot", "cuBLAS") using 1:2 with linespoints lw 2 pt 5 title "dot, against cuBLAS", \
     rows("product", "cuSPARSE CSR") using ($1**3):2 with linespoints lw 2 pt 9 title "grid product, against cuSPARSE", \
     rows("cg iteration", "vendor calls") using ($1**3):2 with linespoints lw 2 pt 11 title "grid CG, against vendor calls", \
     rows("cg iteration", "vendor graph") using ($1**3):2 with linespoints lw 2 pt 13 lc rgb "#d55e00" title "grid CG, against vendor graph"
