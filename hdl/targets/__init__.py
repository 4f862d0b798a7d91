"""What differs between families of FPGA."""
