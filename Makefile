# `make` builds orphand and orphanctl into build/. `make help` lists the other targets.
# V=1 shows commands. QUICK=1, SANITIZE=1 and SANITIZE=thread choose other kinds of build, which
# tools/make/flavours.mk describes.

VERSION := 0.1.0
CLANG ?= clang
# Ubuntu's bpftool on PATH is a wrapper that needs the running kernel's package. Any kernel's will do.
BPFTOOL ?= $(lastword /usr/sbin/bpftool $(shell command -v bpftool) \
  $(sort $(wildcard /usr/lib/linux-tools/*/bpftool)))
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
JOBS ?= $(shell nproc)
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-5s %s\n' $(1) $(2))

include tools/make/flavours.mk

WARNINGS := -Wall -Wextra -Werror
# pkg-config runs only when something is built, by when tools/deps.sh has installed the packages.
INCLUDES = -Iinclude -isystem $(BUILD)/gen -DORPHAND_VERSION=\"$(VERSION)\" \
  -DTOML_HEADER_ONLY=0 -DTOML_SHARED_LIB=1 \
  $(shell pkg-config --cflags-only-I libcurl libmicrohttpd)
COMPILE = $(CXX) -std=c++20 $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CXXFLAGS) $(SANITIZERS) \
  -fstack-protector-strong -ffunction-sections -fdata-sections -pthread $(LIST_HEADERS) -MP
LIST_HEADERS := -MMD
LINK = $(CXX) $(LINKER) $(SANITIZERS) -pthread -Wl,--as-needed,--gc-sections,-z,relro,-z,now \
  $(LDFLAGS)
# The clients link none of the daemon's libraries, so they start quickly and can be static. A
# sanitizer keeps unused code, which then needs them.
CLIENT_LIBS = $(shell pkg-config --libs zlib fmt tomlplusplus) $(if $(SANITIZE),$(DAEMON_LIBS))
DAEMON_LIBS = $(shell pkg-config --libs libbpf libelf libsystemd libcurl libmicrohttpd yaml-0.1)
LIBS = $(CLIENT_LIBS) $(DAEMON_LIBS)
BPF_FLAGS := -target bpf -mcpu=v2 -O2 -g $(WARNINGS) -Wno-unused-parameter -Iinclude -Ivmlinux \
  -fdebug-prefix-map=$(CURDIR)=.

include tools/make/units.mk

# Each folder of src/programs/ is a program; the other folders make up one library.
PROGRAMS := $(notdir $(wildcard src/programs/*))
LIBRARY_OBJECTS := $(call folder_objects,$(filter-out src/programs,$(wildcard src/*)))
LIBRARY := $(BUILD)/liborphan.a
PRODUCT_OBJECTS := $(LIBRARY_OBJECTS) $(call folder_objects,$(wildcard src/programs/*))
GENERATED := $(patsubst bpf/%.bpf.c,$(BUILD)/gen/%.skel.h,$(wildcard bpf/*.bpf.c))

.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all clean help

all: $(PROGRAMS:%=$(BUILD)/%) ## build the programs

include $(filter-out %/flavours.mk %/units.mk,$(sort $(wildcard tools/make/*.mk)))

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	$(call say,BPF,$<)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	@# Linking drops the DWARF sections and keeps the BTF.
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call say,SKEL,$@)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf > $@

# Generated headers count as system headers. -MMD would leave them out, for ccache as well as make.
SKELETON_USERS := $(shell grep -rl --include='*.cpp' '\.skel\.h' src)
SKELETON_OBJECTS := $(call objects,$(SKELETON_USERS)) \
  $(patsubst %/,$(BUILD)/obj/units/%.o,$(sort $(dir $(SKELETON_USERS))))
$(SKELETON_OBJECTS): $(GENERATED)
$(SKELETON_OBJECTS): private LIST_HEADERS := -MD

$(BUILD)/obj/units/%.o: $(BUILD)/units/%.cpp
	$(call say,CXX,$*)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(UNIT_FLAGS) $(PRELUDE) -c $< -o $@

$(BUILD)/obj/%.o: %.cpp
	$(call say,CXX,$<)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(PRELUDE) -c $< -o $@

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(PROGRAMS:%=$(BUILD)/%): $(BUILD)/%: $$(call folder_objects,src/programs/$$*) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $^ $(if $(filter orphand,$*),$(LIBS),$(CLIENT_LIBS)) -o $@

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## list the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(filter-out %.d,$(MAKEFILE_LIST)) | sed 's/:.*## /\t/' | sort | expand -t 16

-include $(shell find $(BUILD)/obj $(BUILD)/bpf -name '*.d' 2> /dev/null)
