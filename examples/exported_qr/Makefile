# make && ./qr
TUNER ?= tuner
NVCC ?= nvcc

# The exported file names the flags that it needs.
qr: main.cu tuned_qr.cu
	$(NVCC) $$(sed -n 's/^ \* Build with: nvcc //p' tuned_qr.cu) -O2 main.cu -o $@

# Delete it to take newer winners. Without --shape, it would hold the kernels of every tuned shape.
tuned_qr.cu:
	$(TUNER) export --format cuda --family qr --shape batch=40,n=176 -o $@
