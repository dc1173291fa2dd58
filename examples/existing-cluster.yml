# yaml-language-server: $schema=../schema.json
# A cluster that something else built. Keelson adds its agent, and keeps that in repair.
cluster_name: shop

connection:
  config_path: ~/.kube/config
  config_context: shop

agent:
  # How the cluster's pods reach this machine. With a home on AWS, leave it out.
  endpoint: https://203.0.113.5:7443
  labels:
    - { label: env, value: prod }
