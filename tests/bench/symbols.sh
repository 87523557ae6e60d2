# shellcheck shell=sh disable=SC2154 # run sets the variables
# Loading symbols.

# Prints symtop's peak memory while that many processes run node.
memory_with_nodes() {
	measure see exited wait 0.5 memory -- "$symtop" -F 4000 -- \
		sh -c "for _ in \$(seq $1); do node --version; done >/dev/null"
}

bench_symbols() {
	for _ in 1 2 3 4 5 6 7 8 9; do
		"$tools/load_symbols" "$node_file"
	done >loads
	printf '\nThe symbols of node: %s MB, %s symbols\n' \
		$(($(stat -L -c %s "$node_file") / 1000000)) "$(median loads 2)"
	alone 'loading them, ms' "$(median loads 1)" 50
	memory_with_nodes 10 >few
	memory_with_nodes 1000 >many
	alone 'peak memory with 10 processes, MiB' "$(median few 2)"
	alone 'peak memory with 1,000 processes, MiB' "$(median many 2)"
}
