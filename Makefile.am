WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
	-Wundef -Wvla -Wformat-security -Wpointer-arith
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(top_srcdir)/src -I$(top_srcdir)/tests \
	$(filter-out -D_XOPEN_SOURCE% -D_DEFAULT_SOURCE,$(CURSES_CFLAGS)) $(ELF_CFLAGS) $(DW_CFLAGS) \
	$(JANSSON_CFLAGS) $(LZMA_CFLAGS) $(ZLIB_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(OPTION_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
OTHER_LIBS = $(CURSES_LIBS) $(DW_LIBS) $(ELF_LIBS) $(JANSSON_LIBS) $(LZMA_LIBS) \
	$(ZLIB_LIBS) -lZydis -liberty -lm
LDADD = libsymtop.a $(OTHER_LIBS)
ARFLAGS = cr

bin_PROGRAMS = symtop
symtop_SOURCES = src/cli/main.c

noinst_LIBRARIES = libsymtop.a
libsymtop_a_SOURCES = \
	src/base/alloc.c \
	src/base/alloc.h \
	src/base/clock.c \
	src/base/clock.h \
	src/base/cursor.h \
	src/base/error.c \
	src/base/error.h \
	src/base/file.c \
	src/base/file.h \
	src/base/hash.c \
	src/base/hash.h \
	src/base/library.c \
	src/base/library.h \
	src/base/nearest.c \
	src/base/parse.c \
	src/base/parse.h \
	src/base/signals.c \
	src/base/signals.h \
	src/base/text.c \
	src/base/text.h \
	src/base/thread.c \
	src/base/thread.h \
	src/base/workers.c \
	src/base/workers.h \
	src/event/catalog.c \
	src/event/catalog.h \
	src/event/event.c \
	src/event/event.h \
	src/event/formula.c \
	src/event/formula.h \
	src/event/generic.c \
	src/event/generic.h \
	src/event/metric.c \
	src/event/metric.h \
	src/event/models.c \
	src/event/models.h \
	src/event/plan.c \
	src/event/plan.h \
	src/event/pmu.c \
	src/event/pmu.h \
	src/event/syntax.c \
	src/event/terms.c \
	src/event/terms.h \
	src/event/tracepoint.c \
	src/event/tracepoint.h \
	src/event/vendor.c \
	src/event/vendor.h \
	src/source/count.h \
	src/source/counters.c \
	src/source/counters.h \
	src/source/machine.c \
	src/source/machine.h \
	src/source/probe.c \
	src/source/probe.h \
	src/source/record.c \
	src/source/record.h \
	src/source/ring.c \
	src/source/ring.h \
	src/source/sampler.c \
	src/source/sampler.h \
	src/source/sideband.c \
	src/source/sideband.h \
	src/source/stream.c \
	src/source/stream.h \
	src/code/cfi.c \
	src/code/cfi.h \
	src/code/cfi_expression.c \
	src/code/cfi_expression.h \
	src/code/contents.c \
	src/code/contents.h \
	src/code/debug_file.c \
	src/code/debug_file.h \
	src/code/demangle.c \
	src/code/demangle.h \
	src/code/disasm.c \
	src/code/disasm.h \
	src/code/disasm_arm64.c \
	src/code/disasm_x86.c \
	src/code/download.c \
	src/code/download.h \
	src/code/dwarf_image.c \
	src/code/dwarf_image.h \
	src/code/elf_file.c \
	src/code/elf_file.h \
	src/code/elf_symbols.c \
	src/code/elf_symbols.h \
	src/code/frame_table.c \
	src/code/frame_table.h \
	src/code/go_symbols.c \
	src/code/jit_map.c \
	src/code/jit_map.h \
	src/code/kernel.c \
	src/code/kernel.h \
	src/code/lines.c \
	src/code/lines.h \
	src/code/listing.c \
	src/code/listing.h \
	src/code/object.c \
	src/code/object.h \
	src/code/origin.c \
	src/code/origin.h \
	src/code/place.c \
	src/code/place.h \
	src/code/plt_symbols.c \
	src/code/registers.c \
	src/code/registers.h \
	src/code/source_file.c \
	src/code/source_file.h \
	src/code/symtab.c \
	src/code/symtab.h \
	src/code/unwind.c \
	src/code/unwind.h \
	src/code/unwind_symbols.c \
	src/task/advice.c \
	src/task/advice.h \
	src/task/cgroups.c \
	src/task/cgroups.h \
	src/task/objects.c \
	src/task/objects.h \
	src/task/proc.c \
	src/task/proc.h \
	src/task/reach.c \
	src/task/reach.h \
	src/task/space.c \
	src/task/space.h \
	src/task/target.c \
	src/task/target.h \
	src/task/tasks.c \
	src/task/tasks.h \
	src/profile/annotation.c \
	src/profile/annotation.h \
	src/profile/choice.c \
	src/profile/choice.h \
	src/profile/collectors.c \
	src/profile/collectors.h \
	src/profile/debug_job.c \
	src/profile/field.c \
	src/profile/field.h \
	src/profile/gauge.c \
	src/profile/gauge.h \
	src/profile/graph.c \
	src/profile/graph.h \
	src/profile/history.c \
	src/profile/history.h \
	src/profile/hotplug.c \
	src/profile/hotplug.h \
	src/profile/live.c \
	src/profile/live.h \
	src/profile/load.c \
	src/profile/load.h \
	src/profile/locate.c \
	src/profile/locate.h \
	src/profile/monitor.c \
	src/profile/monitor.h \
	src/profile/naming.c \
	src/profile/naming.h \
	src/profile/path.c \
	src/profile/path.h \
	src/profile/profile.c \
	src/profile/profile.h \
	src/profile/reading.c \
	src/profile/reading.h \
	src/profile/scope.c \
	src/profile/scope.h \
	src/profile/slice.c \
	src/profile/slice.h \
	src/profile/stack.c \
	src/profile/stack.h \
	src/profile/stats.c \
	src/profile/stats.h \
	src/profile/table.c \
	src/profile/table.h \
	src/profile/tally.c \
	src/profile/tally.h \
	src/profile/tally_stacks.c \
	src/profile/tally_stacks.h \
	src/profile/tracker.c \
	src/profile/tracker.h \
	src/profile/walker.c \
	src/profile/walker.h \
	src/output/annotate_report.c \
	src/output/annotate_report.h \
	src/output/annotated.h \
	src/output/annotated_rows.c \
	src/output/annotated_text.c \
	src/output/call_graph.c \
	src/output/call_graph.h \
	src/output/caption.c \
	src/output/caption.h \
	src/output/columns.c \
	src/output/columns.h \
	src/output/figures.c \
	src/output/figures.h \
	src/output/formats.c \
	src/output/formats.h \
	src/output/gate.c \
	src/output/gate.h \
	src/output/line.c \
	src/output/line.h \
	src/output/pprof.c \
	src/output/pprof.h \
	src/output/protobuf.c \
	src/output/protobuf.h \
	src/output/report.c \
	src/output/report.h \
	src/output/session.c \
	src/output/session.h \
	src/output/shorten.c \
	src/output/shorten.h \
	src/output/stat_json.c \
	src/output/stat_report.c \
	src/output/stat_report.h \
	src/output/svg.c \
	src/output/svg.h \
	src/ui/annotate_view.c \
	src/ui/app.c \
	src/ui/app.h \
	src/ui/bar.c \
	src/ui/bar.h \
	src/ui/calls_view.c \
	src/ui/canvas.c \
	src/ui/canvas.h \
	src/ui/export.c \
	src/ui/flame_view.c \
	src/ui/graph_view.c \
	src/ui/graph_view.h \
	src/ui/header.c \
	src/ui/help_view.c \
	src/ui/keys.c \
	src/ui/keys.h \
	src/ui/list_view.c \
	src/ui/meters.c \
	src/ui/metrics_view.c \
	src/ui/picker_view.c \
	src/ui/process_view.c \
	src/ui/rows.c \
	src/ui/rows.h \
	src/ui/sampling.c \
	src/ui/scroller.c \
	src/ui/scroller.h \
	src/ui/terminal.c \
	src/ui/terminal.h \
	src/ui/zoom.c \
	src/cli/annotate_command.c \
	src/cli/launch.c \
	src/cli/launch.h \
	src/cli/list_command.c \
	src/cli/monitor_command.c \
	src/cli/option_specs.c \
	src/cli/option_values.h \
	src/cli/options.c \
	src/cli/options.h \
	src/cli/run.c \
	src/cli/run.h \
	src/cli/stack_options.c \
	src/cli/stat_command.c \
	src/cli/stat_options.c \
	src/cli/stat_plan.c

dist_man_MANS = doc/symtop.1
dist_doc_DATA = README doc/NEWS doc/architecture.md doc/events.md doc/exports.md doc/formats.md \
	doc/names.md doc/performance.md
EXTRA_DIST = contrib/quickstart src/output/svg.js

# The flame graph's script, as a C string.
nodist_libsymtop_a_SOURCES = svg_script.c
MOSTLYCLEANFILES = svg_script.c
svg_script.c: src/output/svg.js
	$(AM_V_GEN){ echo 'const char svg_script[] = ""' && \
		od -An -v -to1 $(srcdir)/src/output/svg.js | sed 's/ /\\/g; s/.*/"&"/' && \
		echo ';'; } >$@.new && mv $@.new $@

include tests/Makefile.inc
