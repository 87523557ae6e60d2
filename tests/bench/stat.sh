# shellcheck shell=sh disable=SC2154 # run sets the variables
# stat's start-up.

# The kernel waits for a grace period when it gets its first event on a task in over a second.
bench_stat() {
	heading 'What stat adds to the time of a command' 'perf stat'
	for pause in 0 1.5; do
		runs=$([ "$pause" = 0 ] && echo 101 || echo 9)
		bare=$(run_times "$pause" "$runs" true)
		ours=$(run_times "$pause" "$runs" "$symtop" stat true)
		theirs=$(run_times "$pause" "$runs" perf stat true)
		compare "with $pause s between runs, ms" "$(awk "BEGIN { print $ours - $bare }")" \
			"$(awk "BEGIN { print $theirs - $bare }")" 2
	done
}
