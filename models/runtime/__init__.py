"""Running the networks: OpenVINO on the CPU, and torch on CUDA."""
