"""The vision tower of X-CLIP, with an int8 runtime for CPUs and a float16 runtime for GPUs."""
