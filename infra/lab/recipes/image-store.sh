#!/bin/bash
# Goes before a recipe that makes one-layer OCI images. They are written straight into the registry's
# storage, so that no server need run. The recipe's first arguments are OUT and ARCH.
set -euo pipefail
shopt -s inherit_errexit
out=$1 arch=$2
storage=$out/storage/docker/registry/v2
stage=$out/stage
oci=application/vnd.oci.image
declare -A tags

digest_of() { sha256sum | head -c 64; }

link() {
  mkdir -p "$storage/repositories/$1"
  printf 'sha256:%s' "$2" >"$storage/repositories/$1/link"
}

# Stores a file, links it from a folder of a repository, and prints its descriptor.
store() {
  local file=$1 folder=$2 type=$3 digest
  digest=$(digest_of <"$file")
  install -D -m 644 "$file" "$storage/blobs/sha256/${digest:0:2}/$digest/data"
  link "$folder/sha256/$digest" "$digest"
  printf '{"mediaType":"%s","digest":"sha256:%s","size":%s}' "$type" "$digest" "$(stat -c %s "$file")"
}

# Publishes $stage/NAME. SETTINGS are members of the image's `config` object.
publish() {
  local name=$1 tag=$2 settings=$3 config layer
  tar --owner=0 --group=0 -C "$stage/$name" -cf "$stage/layer" .
  printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=%s"],%s},%s}' \
    "$arch" /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$settings" \
    "\"rootfs\":{\"type\":\"layers\",\"diff_ids\":[\"sha256:$(digest_of <"$stage/layer")\"]}" >"$stage/config"
  config=$(store "$stage/config" "$name/_layers" "$oci.config.v1+json")
  layer=$(store "$stage/layer" "$name/_layers" "$oci.layer.v1.tar")
  printf '{"schemaVersion":2,"mediaType":"%s","config":%s,"layers":[%s]}' \
    "$oci.manifest.v1+json" "$config" "$layer" >"$stage/manifest"
  store "$stage/manifest" "$name/_manifests/revisions" "$oci.manifest.v1+json" >/dev/null
  link "$name/_manifests/tags/$tag/current" "$(digest_of <"$stage/manifest")"
  tags[$name]=$tag
}

finish() {
  rm -r "$stage"
  for name in "${!tags[@]}"; do
    printf '"%s":"%s"\n' "$name" "${tags[$name]}"
  done | paste -sd , | sed 's/.*/{&}/' >"$out/tags.json"
}
