repo:
  namespace: gpu_tuned
  api: v2.2
