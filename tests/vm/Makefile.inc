# Included by tests/Makefile.inc.

GUEST_TESTS = tests/vm/x86.test
TESTS += $(GUEST_TESTS)
EXTRA_DIST += tests/vm/arm64.test tests/vm/cross-build tests/vm/init tests/vm/lib.sh \
	tests/vm/sysroot tests/vm/x86.test

# It is apart from `check` because it downloads. It fails unless the plan is printed, which comes
# last, and it fails if ONLY matches no case.
check-vm:
	@$(MKDIR_P) vm
	@srcdir='$(abs_srcdir)' builddir='$(abs_builddir)' $(srcdir)/tests/vm/arm64.test | tee vm/arm64.log
	@grep -Eq '^1\.\.([1-9]|0 # SKIP)' vm/arm64.log && ! grep -q '^not ok' vm/arm64.log

clean-local: clean-vm
clean-vm:
	rm -rf vm/arm64 vm/arm64.log

distclean-local: distclean-vm
distclean-vm:
	rm -rf vm

.PHONY: check-vm clean-vm distclean-vm
