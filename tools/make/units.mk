# Most of the time to compile a small file goes to the templates of the libraries that it uses. So
# each folder is compiled as one translation unit, and the tests as one for each initial letter. A
# name that is private to a file must therefore be unique in its folder. SEPARATE=1 compiles the
# programs file by file, which shows any header that a file fails to include.

objects = $(patsubst %.cpp,$(BUILD)/obj/%.o,$(1))

# These are compiled alone: a main(), the embedded rules, and the files that may signal.
ALONE := %/main.cpp src/config/builtin_rules.cpp src/reaper/gate.cpp src/sys/pidfd.cpp
# g++ takes an included source for a header, in which a file's private types would be a mistake.
UNIT_FLAGS = -iquote . $(if $(findstring clang,$(CXX)),,-Wno-subobject-linkage)
LETTERS := a b c d e f g h i j k l m n o p q r s t u v w x y z

# Usage: $(call unit,NAME,SOURCES). Gives the object of a file that includes the sources. That file
# is written only when the list changes, so that its time stamp means something.
unit_file = $(BUILD)/units/$(1).cpp
unit_text = $(foreach source,$(sort $(1)),\#include "$(source)"$(newline))
define newline


endef
same = $(and $(findstring $(strip $(1)),$(strip $(2))),$(findstring $(strip $(2)),$(strip $(1))))
write_unit = $(if $(call same,$(file < $(1)),$(2)),,$(shell mkdir -p $(dir $(1)))$(file > $(1),$(2)))
unit = $(if $(2),$(call write_unit,$(call unit_file,$(1)),$(subst \#,$(hash),$(call unit_text,$(2)))) \
  $(BUILD)/obj/units/$(1).o)
hash := \#

alone_in = $(call objects,$(filter $(ALONE),$(wildcard $(1)/*.cpp)))
merged = $(filter-out $(ALONE),$(wildcard $(1)))

# Each takes a list of folders.
test_objects = $(foreach folder,$(1),$(call alone_in,$(folder)) \
  $(foreach letter,$(LETTERS),$(call unit,$(folder)/$(letter),$(call merged,$(folder)/$(letter)*.cpp))))
merged_objects = $(foreach folder,$(1),$(call alone_in,$(folder)) \
  $(call unit,$(folder),$(call merged,$(folder)/*.cpp)))
folder_objects = $(if $(SEPARATE),$(call objects,$(wildcard $(1:%=%/*.cpp))),$(merged_objects))
