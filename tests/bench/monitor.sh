# shellcheck shell=sh disable=SC2154 # run sets the variables
# The monitor on a steady machine.

bench_monitor() {
	start_demos 1
	side_by_side 'Every CPU busy in three functions' parse 10 4 8 -F 4000 -d 2
	stop
}
