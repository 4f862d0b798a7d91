"""What every other module leans on: files, threads, kernels and progress."""
