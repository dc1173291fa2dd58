# yaml-language-server: $schema=../../schema.json
# One Flux configuration for every production cluster: keelson fleet apply -f platform.yml
# docs/guides/fleet.md describes each field.
fleet:
  selector: env=prod,!legacy
  # The canaries, then two more, then a quarter at a time.
  waves: [ring=canary, 2, 25%]
  timeout: 5m

flux:
  platform:
    namespace: platform
    git_repository:
      url: https://git.example.com/platform.git
      # A new tag here goes out in waves. A new commit on a branch would reach every cluster at once.
      repository_ref: { tag: v1.4.0 }
      https_user: flux
      https_key: { env: GIT_TOKEN }
    kustomizations:
      ingress:
        path: ./ingress
        prune: true
        # The manifests may use ${cluster_name} and ${label_region}.
        post_build:
          substitute: { label_region: north } # for a cluster that has no such label
