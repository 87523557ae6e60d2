# shellcheck shell=sh disable=SC2154 # run sets the variables
# The monitor on a steady machine.

bench_monitor() {
	$CC -O2 -g -pthread "$workloads/demo.c" -o demo
	for _ in $(seq "$(nproc)"); do
		start ./demo split 3600
	done
	side_by_side 'Every CPU busy in three functions' parse 10 4 8 -F 4000 -d 2
	stop
}
