# shellcheck shell=bash
# Container images for the cluster, which has no registry: pods need `imagePullPolicy: Never`.

readonly pause_image=localhost/pause:test busybox_image=localhost/busybox:test

# Usage: import_image ARCHIVE [CTR_OPTION...]
# Gives the node an OCI or Docker image archive, under the names that the archive records.
import_image() {
  ctr --namespace k8s.io images import "${@:2}" "$1" >/dev/null
}

# Usage: import_tree NAME DIR PROGRAM
# Gives the node an image whose one layer is DIR and which runs PROGRAM.
import_tree() (
  local work digest
  work=$(mktemp -d) || exit
  trap 'rm -rf "$work"' EXIT
  tar -c -f "$work/layer.tar" -C "$2" . && cd "$work" && digest=$(sha256sum layer.tar) || exit
  cat >config.json <<JSON
{"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/usr/bin:/bin"], "Cmd": ["$3"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:${digest%% *}"]}}
JSON
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" \
    >manifest.json
  tar -c -f image.tar manifest.json config.json layer.tar && import_image image.tar
)

import_base_images() {
  local trees=/run/base-images
  install -D /opt/kubernetes/pause $trees/pause/pause &&
    make_busybox_tree $trees/busybox &&
    import_tree $pause_image $trees/pause /pause &&
    import_tree $busybox_image $trees/busybox /bin/sh
}
