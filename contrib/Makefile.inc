# Included by the top Makefile.am.

EXTRA_DIST += contrib/check-packages contrib/completion contrib/make-deb contrib/quickstart

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions

# Each shell looks for the file under a name of its own.
nodist_bashcompletion_DATA = contrib/bash/symtop
nodist_zshcompletion_DATA = contrib/zsh/_symtop
MOSTLYCLEANFILES += $(nodist_bashcompletion_DATA) $(nodist_zshcompletion_DATA)

$(nodist_bashcompletion_DATA) $(nodist_zshcompletion_DATA): contrib/completion
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/contrib/completion >$@
