# shellcheck shell=sh disable=SC2154,SC2016 # lib.sh sets the variables; jq's and awk's
# What the tests of reading and writing recordings share.

# perf keeps its cache of build ids and reads a configuration there, and symtop reads that cache.
export HOME="$scratch"
unset PERF_BUILDID_DIR

# fabricate FILE LINE...: see fabricate.c.
fabricate() {
	[ -x "$scratch/fabricate" ] || compile "$scratch/fabricate" fabricate.c
	file=$1
	shift
	printf '%s\n' "$@" | "$scratch/fabricate" >"$file"
}

# real NAME: sets $file to one of the recordings from real PMUs.
real() {
	file=${SYMTOP_RECORDINGS:-}/perf.data.$1
	[ -n "${SYMTOP_RECORDINGS:-}" ] || skip "SYMTOP_RECORDINGS is not set"
}

# It is asked only once, since the answer takes as long as a short recording.
need_recording() {
	[ -e "$scratch/can-sample" ] || need_sampling
	: >"$scratch/can-sample"
}

record() {
	need_recording
	"$symtop" record "$@" 2>summary
}

report() {
	"$symtop" report --format json "$@" >report.json
}

open_recording() {
	open_terminal "$symtop report $*"
}

# perf_script FILE OPTION...: perf 6.1 takes the form for pipes only on standard input.
perf_script() {
	input=$1 name=$1
	shift
	[ "$(od -An -j 8 -N 1 -t u1 "$input" | tr -d ' ')" != 16 ] || name=-
	perf script -f -i "$name" --no-itrace "$@" <"$input"
}

# Prints "COUNT KEY" for each key, of lines that are "KEY<tab>COUNT".
sum_up() {
	awk -F '\t' '{ sum[$1] += $2 } END { for (key in sum) if (sum[key]) print sum[key], key }' \
		| sort
}

# agrees_with_perf FILE: on the samples of each event, thread, command and shared object together,
# and of each function that perf names. A function may have several names, so only its count and
# its object are compared. Events are compared by their first word, which perf spells alike.
# $comms limits it to some commands, where whatever else runs might have any name.
agrees_with_perf() {
	need perf
	line='^ *(.*[^ ]) +(-?[0-9]+) +([^ ]+): +([0-9a-f]+) (.*) \((.*)\)$'
	perf_script "$1" -G -F comm,tid,event,ip,sym,symoff,dso --no-demangle \
		${comms:+--comms "$comms"} 2>errors |
		sed -E "s/$line/"'\3\t\2\t\1\t\6\t\5\t\4/' |
		awk -F '\t' -v OFS='\t' -v digits=123456789abcdef '
		function in_page(hex, value, i) {
			for (i = 1; i <= length(hex); i++)
				value = value % 256 * 16 + index(digits, substr(hex, i, 1))
			return value
		}
		{
			sub(/[:\/].*/, "", $1)
			sub(/.*\//, "", $4)
			if ($2 == -1) $3 = "(exiting)"
			if ($4 ~ /^\[kernel\.|^vmlinux/) $4 = "[kernel]"
			if ($4 ~ /^perf-[0-9]+\.map$|^anon$/) $4 = "[JIT]"
			if (sub(/\.ko.*/, "]", $4)) { $4 = "[" $4; gsub(/-/, "_", $4) }
			print $1 " " $2 " " $3 " " $4, 1 >"theirs.all"
			if (split($5, name, /\+0x/) != 2) next
			# Static functions may share a name, so where one starts is part of its key.
			start = (4096 + in_page($6) - in_page(name[2])) % 4096
			print $1 " " $4 " " name[1] " " start, 1 >"theirs.named"
		}'
	[ -s theirs.all ] || fail "perf has no samples: $(cat errors)"
	sum_up <theirs.all >theirs
	list_rows "$1" tid,comm,object '"\($event) \(.tid) \(.comm) \($object)\t\(.samples)"' |
		sum_up >ours
	diff theirs ours
	[ -z "${without_symbols:-}" ] || return 0
	sum_up <theirs.named | cut -d ' ' -f 1-3 | sort >theirs
	list_rows "$1" symbol 'select(.symbol | startswith("0x") | not) |
		"\(.samples) \($event) \($object)"' | sort >ours
	comm -23 theirs ours >missing
	[ ! -s missing ] || fail "no function has perf's count: $(cat missing)"
}

# list_rows FILE KEYS FILTER
list_rows() {
	report -i "$1" --sort "$2" --no-children ${comms:+--comms "$comms"}
	jq -r '(.event | sub("[:/].*"; "")) as $event | .rows[] |
		(.object | sub("^\\[JIT\\].*"; "[JIT]")) as $object | '"$3" report.json
}
