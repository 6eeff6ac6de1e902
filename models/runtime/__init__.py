"""Running the networks: OpenVINO on the CPU, and CUDA graphs on a GPU."""
