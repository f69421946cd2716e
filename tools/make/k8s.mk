# The container image, the Helm chart and their tests. See docs/kubernetes.md.

IMAGE ?= localhost/orphand:$(VERSION)
IMAGE_ROOT := $(BUILD)/image/root
IMAGE_ARCHIVE := $(BUILD)/orphand-image.tar
K8S_TEST := $(BUILD)/tests/k8s
CGROUP_DRIVER ?= systemd

.PHONY: image image-root manifest lint-chart test-k8s

image-root: $(BUILD)/orphand $(BUILD)/orphanctl
	$(Q)rm -rf $(IMAGE_ROOT) && mkdir -p $(dir $(IMAGE_ROOT))
	$(Q)tools/image/make-root $(IMAGE_ROOT) $^

image: image-root ## build the OCI image build/orphand-image.tar; IMAGE=NAME:TAG names it
	$(call say,IMAGE,$(IMAGE_ARCHIVE))
	$(Q)tools/image/make-archive $(IMAGE_ROOT) '$(IMAGE)' $(VERSION) $(IMAGE_ARCHIVE)

manifest: ## render deploy/kubernetes/orphand.yaml from the Helm chart
	$(Q)text=$$(tools/image/render-manifest) && printf '%s\n' "$$text" > deploy/kubernetes/orphand.yaml

lint-chart: ## check the Helm chart, its schema, its alerts and the rendered manifest
	$(Q)tools/deps.sh promtool
	$(Q)tools/image/lint-chart $(VERSION)

$(K8S_TEST)/cli: tests/vm/k8s/cli.c
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) -O1 $(WARNINGS) -static $< -o $@

$(K8S_TEST)/every-option.yaml: tests/vm/k8s/values-all.yaml $(shell find deploy/helm -type f)
	@mkdir -p $(@D)
	$(Q)tools/image/helm template all deploy/helm/orphand --kube-version 1.34.0 --values $< \
	  --set podMonitor.enabled=false,prometheusRule.enabled=false > $@

test-k8s: ## install the chart on a real cluster in a guest and test it; CGROUP_DRIVER=cgroupfs
	tools/deps.sh build guest
	$(Q)$(MAKE) $(IN_PARALLEL) image $(BUILD)/kubectl-orphans $(K8S_TEST)/cli \
	  $(K8S_TEST)/every-option.yaml
	$(Q)$(SUDO) rm -rf $(K8S_TEST)/out
	$(SUDO) env PATH="$$PATH" tools/guest/run --kubernetes --timeout 1700 \
	  --share $(BUILD) --out $(K8S_TEST)/out -- \
	  env BUILD=$(abspath $(BUILD)) IMAGE='$(IMAGE)' CGROUP_DRIVER=$(CGROUP_DRIVER) \
	  NO_BPFFS=$(NO_BPFFS) tests/vm/k8s/suite.sh
