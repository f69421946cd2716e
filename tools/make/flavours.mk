# The kinds of build. Each has a folder of its own, so they can exist side by side.
#
#   make                  build/           g++ -O2: the programs that are installed
#   make QUICK=1          build/quick/     clang++ -O0, for editing and testing
#   make SANITIZE=1       build/sanitize/  the same with ASan and UBSan
#   make SANITIZE=thread  build/thread/    the same with ThreadSanitizer
#
# Test code is always compiled the quick way; see precompiled.mk.

QUICK_CXX ?= clang++
QUICK_LINKER ?= -fuse-ld=lld

ifeq ($(SANITIZE),thread)
BUILD ?= build/thread
SANITIZERS := -fsanitize=thread
else ifeq ($(SANITIZE),1)
BUILD ?= build/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
else ifneq ($(SANITIZE),)
$(error SANITIZE is 1 (for ASan and UBSan) or thread, not '$(SANITIZE)')
else
BUILD ?= $(if $(QUICK),build/quick,build)
endif

ifneq ($(SANITIZE)$(QUICK),)
UNOPTIMISED := 1
CXX := $(QUICK_CXX)
CXXFLAGS ?= -O0 -g1
LINKER := $(QUICK_LINKER)
else
ifeq ($(origin CXX),default)
CXX := $(strip $(shell command -v ccache) g++)
endif
# With no path of the checkout in the objects, ccache can share them between clones.
CXXFLAGS ?= -O2 -g1 -D_FORTIFY_SOURCE=2 -fdebug-prefix-map=$(CURDIR)=.
endif

# clang 14's sanitizers crash at random on kernels that spread mappings widely, so address
# randomisation is turned off where that is allowed.
NO_RANDOMISATION = $(shell setarch -R true 2> /dev/null && echo setarch -R)
FIXED_ADDRESSES = $(if $(SANITIZE),$(NO_RANDOMISATION))
