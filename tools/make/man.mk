# The man pages, which are made from pages of the manual. See docs/architecture.md.

MAN_PAGES := $(addprefix $(BUILD)/man/,orphanctl.1 orphand.toml.5 orphand.8)

$(BUILD)/man/orphanctl.1: docs/orphanctl.md
$(BUILD)/man/orphanctl.1: SUMMARY := inspect and control the orphan reaper
$(BUILD)/man/orphand.toml.5: docs/configuration.md
$(BUILD)/man/orphand.toml.5: SUMMARY := settings and rules for the orphan reaper
$(BUILD)/man/orphand.8: docs/orphand.md
$(BUILD)/man/orphand.8: SUMMARY := reap the processes that failed programs leave behind

all: $(MAN_PAGES)

.PHONY: man
man: $(MAN_PAGES) ## build the man pages in build/man/

# Rewrites a page in the shape of a man page, still as Markdown. Tables become lists of definitions,
# which fit a terminal of any width.
define MAN_LAYOUT
BEGIN {
  man["orphanctl.md"] = "**orphanctl**(1)"
  man["configuration.md"] = "**orphand.toml**(5)"
  man["orphand.md"] = "**orphand**(8)"
  print "# NAME\n\n" name " - " summary
}
function without_links(line,    done, link, page) {
  while (match(line, /\[[^][]+\]\([^)]+\)/)) {
    done = done substr(line, 1, RSTART - 1)
    split(substr(line, RSTART + 1, RLENGTH - 2), link, /\]\(|#/)
    line = substr(line, RSTART + RLENGTH)
    page = link[2] in man ? man[link[2]] : "*docs/" link[2] "*"
    if (link[2] == "") done = done link[1]
    else done = done (link[1] ".md" == link[2] && link[2] in man ? page : link[1] " (see " page ")")
  }
  return done line
}
/^```/ { fenced = !fenced }
fenced || /^```/ { print; next }
{ $$0 = without_links($$0) }
/^# / { next }
/^## / { print "# " toupper(substr($$0, 4)); next }
/^### / { print substr($$0, 2); next }
!/^\|/ { row = 0; print; next }
{ cells = split(substr($$0, 3, length($$0) - 4), cell, / \| /) }
++row == 1 { second_heading = tolower(cell[2]) }
row > 2 { print cell[1] (cells > 2 ? " (" second_heading " " cell[2] ")" : "") "\n: " cell[cells] "\n" }
END {
  print "\n# SEE ALSO\n"
  count = split("orphanctl.md configuration.md orphand.md", pages)
  for (i = 1; i <= count; i++) if ("docs/" pages[i] != FILENAME) print man[pages[i]] ","
  print "and the manual in the *docs* directory of the source."
}
endef

# A terminal has no typewriter font, so code is set in bold. A hyphen is set as the character that a
# reader can paste into a shell, and no word is broken at the end of a line.
$(MAN_PAGES): export MAN_LAYOUT := $(MAN_LAYOUT)
$(MAN_PAGES): tools/make/man.mk
	$(call say,MAN,$@)
	@mkdir -p $(@D)
	$(Q)awk -v name=$(basename $(@F)) -v summary='$(SUMMARY)' "$$MAN_LAYOUT" $(filter %.md,$^) > $@.md
	$(Q)lowdown -s -tman --out-no-smarty -M title=$(basename $(@F)) -M source='orphand $(VERSION)' \
	  -M section=$(subst .,,$(suffix $@)) -o $@ $@.md
	$(Q)sed -i -e 's/\\fC/\\fB/g; /^\./!s/-/\\-/g' -e '/^\.TH/a .nr HY 0\n.nh\n.ad l' $@
	@# lowdown imitates .TP by moving up a line, which fails at a page break.
	$(Q)sed -i -zE 's/\.[LP]P(\n[^\n]+\n)\.if n[^"]{0,60}\.IP "" 5n\n/.TP\1/g' $@
