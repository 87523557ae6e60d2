AC_PREREQ([2.69])
AC_INIT([symtop], [0.1])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.aux])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([foreign subdir-objects no-dist-gzip dist-xz tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing; install the package pkg-config])])
PKG_PROG_PKG_CONFIG

dnl Everything that is missing is named at once, by its Debian package.
missing=
AC_DEFUN([NEED_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
AC_DEFUN([NEED_HEADER], [AC_CHECK_HEADER([$1], [], [missing="$missing $2"], [ ])])

NEED_MODULE([CURSES], [ncursesw], [libncurses-dev])
NEED_MODULE([ELF], [libelf], [libelf-dev])
NEED_MODULE([DW], [libdw], [libdw-dev])
NEED_MODULE([JANSSON], [jansson >= 2.11], [libjansson-dev])
NEED_MODULE([LZMA], [liblzma], [liblzma-dev])
NEED_MODULE([ZLIB], [zlib], [zlib1g-dev])
NEED_MODULE([LZ4], [liblz4], [liblz4-dev])
NEED_MODULE([ZSTD], [libzstd], [libzstd-dev])
NEED_HEADER([Zydis/Zydis.h], [libzydis-dev])
AC_CHECK_LIB([iberty], [rust_demangle_callback], [:], [missing="$missing libiberty-dev"])
dnl These three are loaded at run time, when they are first used.
NEED_HEADER([perfmon/pfmlib.h], [libpfm4-dev])
NEED_HEADER([capstone/capstone.h], [libcapstone-dev])
NEED_HEADER([elfutils/debuginfod.h], [libdebuginfod-dev])
AS_IF([test -n "$missing"],
      [AC_MSG_ERROR([libraries are missing; on Debian: sudo apt-get install$missing])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([timer_create], [rt])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [cmocka=yes], [cmocka="no (make check needs libcmocka-dev)"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
	      [], [enable_werror=no])
AC_ARG_ENABLE([sanitizers],
	      [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST])],
	      [], [enable_sanitizers=no])
AC_ARG_ENABLE([fuzzers],
	      [AS_HELP_STRING([--enable-fuzzers],
			      [build for libFuzzer, with sanitizers; needs CC=clang])],
	      [], [enable_fuzzers=no])
AS_IF([test "$enable_werror" = yes], [OPTION_CFLAGS=-Werror])
AS_IF([test "$enable_fuzzers,$enable_sanitizers" = yes,no], [enable_sanitizers=yes])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
      [SANITIZER_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all"])
AS_IF([test "$enable_fuzzers" = yes],
      [SANITIZER_FLAGS="$SANITIZER_FLAGS -fsanitize=fuzzer-no-link"
       saved_CFLAGS=$CFLAGS
       CFLAGS="$CFLAGS $SANITIZER_FLAGS -fsanitize=fuzzer"
       AC_LINK_IFELSE([AC_LANG_SOURCE([[int LLVMFuzzerTestOneInput(void) { return 0; }]])], [],
		      [AC_MSG_ERROR([libFuzzer is missing; use CC=clang, with libclang-rt-dev])])
       CFLAGS=$saved_CFLAGS])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])
tsan=no
AS_IF([test "$enable_sanitizers" = no],
      [AC_MSG_CHECKING([for ThreadSanitizer])
       saved_CFLAGS=$CFLAGS
       CFLAGS="$CFLAGS -fsanitize=thread"
       AC_LINK_IFELSE([AC_LANG_PROGRAM()], [tsan=yes])
       CFLAGS=$saved_CFLAGS
       AC_MSG_RESULT([$tsan])])
AM_CONDITIONAL([HAVE_TSAN], [test "$tsan" = yes])
AC_SUBST([OPTION_CFLAGS])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([
  $PACKAGE_STRING
  prefix:      $prefix
  compiler:    $CC $CFLAGS
  -Werror:     $enable_werror
  sanitizers:  $enable_sanitizers
  fuzzers:     $enable_fuzzers
  unit tests:  $cmocka
])
