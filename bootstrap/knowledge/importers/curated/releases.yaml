# Releases that upstream's schedule leaves out.
1.29.15:
  source: https://github.com/kubernetes/kubernetes/releases/tag/v1.29.15
