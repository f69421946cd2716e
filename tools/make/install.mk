# Installing and packaging. Nothing here starts the daemon. See docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
# The daemon looks in /etc by default, so an installation for the whole system goes there.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:%/=%)),/etc,$(PREFIX)/etc)
UNITDIR ?= $(PREFIX)/lib/systemd/system
USERUNITDIR ?= $(PREFIX)/lib/systemd/user
ZSHDIR ?= $(DATADIR)/zsh/site-functions

INSTALLED_CONFIG = $(SYSCONFDIR)/orphand/orphand.toml
COMPLETION_bash = $(DATADIR)/bash-completion/completions/orphanctl
COMPLETION_zsh = $(ZSHDIR)/_orphanctl
COMPLETION_fish = $(DATADIR)/fish/vendor_completions.d/orphanctl.fish

$(BUILD)/completion/%: $(BUILD)/orphanctl
	@mkdir -p $(@D)
	$(Q)$< completion $* > $@

# Calls $(1) with the mode, source and destination of each file but the units and the configuration.
define each_installed_file
$(call $(1),755,$(BUILD)/orphand,$(BINDIR)/orphand)
$(call $(1),755,$(BUILD)/orphanctl,$(BINDIR)/orphanctl)
$(call $(1),644,$(BUILD)/man/orphanctl.1,$(DATADIR)/man/man1/orphanctl.1)
$(call $(1),644,$(BUILD)/man/orphand.toml.5,$(DATADIR)/man/man5/orphand.toml.5)
$(call $(1),644,$(BUILD)/man/orphand.8,$(DATADIR)/man/man8/orphand.8)
$(call $(1),644,$(BUILD)/completion/bash,$(COMPLETION_bash))
$(call $(1),644,$(BUILD)/completion/zsh,$(COMPLETION_zsh))
$(call $(1),644,$(BUILD)/completion/fish,$(COMPLETION_fish))
endef
install_file = $(Q)install -D -m $(1) $(2) "$(DESTDIR)$(3)"
install_unit = $(Q)sed 's|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' deploy/systemd/$(1) | \
  install -D -m 644 /dev/stdin "$(DESTDIR)$(2)/orphand.service"
remove_file = $(Q)rm -f "$(DESTDIR)$(3)"

.PHONY: install uninstall deb lint-deb test-install test-systemd test-lockdown

# Built by plain `make`, so that `sudo make install` leaves nothing of root's in the checkout.
all: $(addprefix $(BUILD)/completion/,bash zsh fish)

install: all ## install under PREFIX (/usr/local) and DESTDIR; starts nothing
	$(call each_installed_file,install_file)
	$(call install_unit,orphand.service.in,$(UNITDIR))
	$(call install_unit,orphand-user.service.in,$(USERUNITDIR))
	$(Q)install -d "$(DESTDIR)$(SYSCONFDIR)/orphand/conf.d"
	$(Q)test -e "$(DESTDIR)$(INSTALLED_CONFIG)" || \
	  install -m 644 deploy/orphand.toml "$(DESTDIR)$(INSTALLED_CONFIG)"
	@test -n "$(DESTDIR)" || printf '%s\n' \
	  "Installed, and nothing was started. The configuration is $(INSTALLED_CONFIG)." \
	  "To start it:  systemctl enable --now $(UNITDIR)/orphand.service" \
	  "or by hand:   $(BINDIR)/orphand --config $(INSTALLED_CONFIG)"

uninstall: ## remove what install put there, but not the history or an edited configuration
	$(call each_installed_file,remove_file)
	$(Q)rm -f "$(DESTDIR)$(UNITDIR)/orphand.service" "$(DESTDIR)$(USERUNITDIR)/orphand.service"
	$(Q)if cmp -s deploy/orphand.toml "$(DESTDIR)$(INSTALLED_CONFIG)"; then \
	  rm "$(DESTDIR)$(INSTALLED_CONFIG)"; fi
	$(Q)rmdir "$(DESTDIR)$(SYSCONFDIR)/orphand/conf.d" "$(DESTDIR)$(SYSCONFDIR)/orphand" \
	  2> /dev/null || true
	@test -n "$(DESTDIR)" || ! test -e /sys/fs/bpf/orphand || \
	  echo "Tracking is still pinned: stop orphand, then rm -r /sys/fs/bpf/orphand"

DEB = $(BUILD)/orphand_$(VERSION)_$(shell dpkg --print-architecture).deb
DEB_STAGE := $(BUILD)/deb
export DEB_MAINTAINER ?= orphand maintainers <root@localhost>
# The licence and the maintainer's address are for the project's owner to choose.
LINTIAN_OWNERS_TAGS := bogus-mail-host,bogus-mail-host-in-debian-changelog,root-in-contact

deb: all ## build a Debian package in build/
	$(Q)tools/deps.sh deb
	$(Q)rm -rf $(DEB_STAGE) && mkdir $(DEB_STAGE) && cp -r deploy/debian $(DEB_STAGE)
	$(Q)perl -pi -e 's/^Maintainer: .*/Maintainer: $$ENV{DEB_MAINTAINER}/; \
	  s/^orphand \(.*?\)/orphand ($(VERSION))/' $(DEB_STAGE)/debian/control $(DEB_STAGE)/debian/changelog
	$(Q)cd $(DEB_STAGE) && CHECKOUT=$(CURDIR) DEB_BUILD_OPTIONS=noautodbgsym \
	  dpkg-buildpackage --build=binary --no-pre-clean --no-sign
	@ls $(DEB)

lint-deb: deb ## check the package with lintian
	$(Q)tools/deps.sh lintian
	$(Q)lintian --fail-on error,warning --suppress-tags $(LINTIAN_OWNERS_TAGS) $(DEB)

test-install: ## build a clone of HEAD, install it, delete the clone and reap a leak
	tools/deps.sh build
	JOBS=$(JOBS) tests/install/install_test.sh

test-systemd: deb release-package ## test the package, its unit and an upgrade in a guest with systemd
	tools/deps.sh guest
	$(SUDO) tools/guest/run --system systemd -- tests/vm/systemd_test.sh $(DEB) $(RELEASE_DEB)

test-lockdown: all ## check what orphand and doctor do on a locked-down kernel, in guests
	tools/deps.sh guest
	set -e; for mode in integrity confidentiality; do \
	  tools/guest/run --lockdown $$mode -- tests/vm/lockdown_test.sh $(BUILD) $$mode; \
	done
