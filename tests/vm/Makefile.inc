# Included by tests/Makefile.inc.

TESTS += tests/vm/x86.test
EXTRA_DIST += tests/vm/x86.test tests/vm/init
