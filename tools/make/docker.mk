# The Docker hook needs fentry programs and its tests need an Engine, so these run in guests.

.PHONY: test-docker bench-docker

test-docker: deb release-programs ## test the clean-up of Docker's leftovers in guests; KERNELS=6.1 picks one
	tools/deps.sh guest
	set -e; for kernel in $(KERNELS); do \
	  $(SUDO) tools/guest/run --kernel $$kernel --system systemd --timeout 1500 -- \
	    tests/vm/docker/suite.sh $(BUILD) $(DEB) $(FIRST_RELEASE)/build $(RELEASE)/build; \
	done

bench-docker: all $(BUILD)/tests/write-cost ## measure the Docker hook's cost to other sockets
	tools/deps.sh guest
	set -e; for kernel in $(KERNELS); do \
	  tools/guest/run --kernel $$kernel -- tests/vm/docker/write_cost.sh $(BUILD); \
	done

$(BUILD)/tests/write-cost: tests/vm/docker/write-cost.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O1 $(WARNINGS) -static $< -o $@
