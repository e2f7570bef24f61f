# tuner tune . && make && ./saxpy
TUNER ?= tuner
NVCC ?= nvcc
ARCHITECTURE ?= native

saxpy: main.cu saxpy.cuh tuned.h
	$(NVCC) -arch=$(ARCHITECTURE) -O2 main.cu -o $@

# Delete it to take newer winners.
tuned.h:
	$(TUNER) export --family ./family.json -o $@
