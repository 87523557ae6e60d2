# shellcheck shell=sh disable=SC2154 # run sets the variables
# What --off-cpu costs the programs that it watches. It needs PostgreSQL.

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# Microseconds for each round trip, or each transaction.
ping_pong() {
	measure ends -- taskset -c 0 ./waits ping-pong 300 | awk '{ print $1 / 300 }'
}

select_rows() {
	as_nobody "$server/pgbench" -n -S -c 4 -T 3 | awk '$1 == "tps" { print 1e6 / $3 }'
}

# under_waits TITLE FUNCTION
under_waits() {
	rm -f none ours theirs
	for _ in $(seq $((2 * ROUNDS + 1))); do
		$2 >>none
		start "$tools/measure" wait 3600 -- "$symtop" --off-cpu
		sleep 1
		$2 >>ours
		stop
		start perf record -q -a -e context-switches -c 1 -g --no-buildid -o switches.data
		sleep 1
		$2 >>theirs
		stop
	done
	rm switches.data*
	alone "$1 unwatched, µs" "$(median none 1)"
	compare "$1 takes longer by, %" "$(percent_over none ours)" "$(percent_over none theirs)" 2
}

bench_waits() {
	$CC -O2 -g -pthread "$workloads/waits.c" -o waits
	heading 'symtop --off-cpu and perf record -a -e context-switches -c 1 -g' perf
	under_waits 'a pipe ping-pong' ping_pong
	server=$(dirname "$(find /usr/lib/postgresql -name initdb | sort | tail -n 1)")
	chmod 755 .
	install -d -o 65534 data
	export PGHOST=127.0.0.1 PGPORT=$((20000 + $$ % 10000)) PGDATABASE=postgres
	as_nobody "$server/initdb" -N -A trust -D data >/dev/null
	as_nobody "$server/pg_ctl" -s -D data -w -l data/log -o "-k $PWD/data" start
	as_nobody "$server/pgbench" -q -i 2>/dev/null
	under_waits 'pgbench -S' select_rows
	as_nobody "$server/pg_ctl" -s -D data -m immediate stop
}
